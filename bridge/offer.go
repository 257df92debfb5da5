package bridge

import (
	"cmp"
	"maps"
	"os"
	"slices"

	"github.com/dsh-gateway/dsh-gateway/internal/app/config"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// An offer says which rows a model gets, and with what defaults. The zero value
// is every row as configured.
type offer struct {
	row      string
	defaults seam.Request
	adjust   func(tool string, request *seam.Request) error
	// dir is in the project whose rows count too.
	dir string
}

// single reports whether there is just the one tool, "subagent".
func (o offer) single() bool { return o.row != "" || o.defaults.Provider != "" }

func (o offer) tools(c *config.Config, ignored string) (_ map[string]config.Tool, err error) {
	if !o.single() {
		return c.Tools, nil
	}
	tool := c.Tools[config.ToolName(o.defaults.Provider)]
	if o.row != "" {
		tool, err = toolNamed(c, o.row, ignored)
	} else if !tool.BuiltIn {
		tool = config.Tool{BuiltIn: true}
	}
	tool.Provider = cmp.Or(o.defaults.Provider, tool.Provider)
	// The person who opens a door is not bound by what the row lets a model ask for.
	if chosen := o.defaults.Permission; chosen != "" && tool.MaxPermission != "" && !chosen.Within(tool.MaxPermission) {
		tool.MaxPermission = chosen
	}
	return map[string]config.Tool{"subagent": tool}, err
}

// request joins a row and the defaults, which win only over a row that is served alone.
func (o offer) request(name string, tool config.Tool) (request seam.Request, err error) {
	request = merged(requestOf(tool), o.defaults)
	if o.single() {
		request = merged(o.defaults, requestOf(tool))
	}
	if o.adjust != nil {
		err = o.adjust(name, &request)
	}
	return request, err
}

// rows returns today's delegation tools.
func (g *Gateway) rows(o offer) ([]row, error) {
	c, ignored, err := g.loadIn(o.dir)
	if err != nil {
		return nil, err
	}
	providers, err := g.Providers()
	if err != nil {
		return nil, err
	}
	tools, err := o.tools(c, ignored)
	if err != nil {
		return nil, err
	}
	var rows []row
	for _, name := range slices.Sorted(maps.Keys(tools)) {
		tool := tools[name]
		provider := seam.ProviderStatus{Name: tool.Provider}
		if i := slices.IndexFunc(providers, func(p seam.ProviderStatus) bool { return p.Name == tool.Provider }); i >= 0 {
			provider = providers[i]
		} else if !tool.Shared || o.single() {
			return nil, seam.Errorf(seam.CodeNoProvider, "there is no provider %q; `dsh-gateway providers` lists them", tool.Provider)
		}
		// The two main providers are always listed, and say what they lack when called.
		mainProvider := tool.Provider == config.KindCodex || tool.Provider == config.KindClaudeCode
		if !tool.BuiltIn || provider.Ready || mainProvider || o.single() {
			request, err := o.request(name, tool)
			if err != nil {
				return nil, err
			}
			r := newRow(name, tool, provider, request)
			r.minor = tool.BuiltIn && !mainProvider && !o.single() && !c.Mentions("tools."+name)
			rows = append(rows, r)
		}
	}
	return rows, nil
}

// check refuses an offer whose every call would fail. A provider that was
// registered in code is left to the seam.
func (g *Gateway) check(o offer) error {
	if dir := o.defaults.Workspace; dir != "" {
		if info, err := os.Stat(dir); err != nil || !info.IsDir() {
			return invalid("the working directory %q does not exist or is not a directory; name one that is", dir)
		}
	}
	c, settings, err := g.load()
	if err != nil {
		return err
	}
	rows, err := g.rows(o)
	if err != nil {
		return err
	}
	for _, r := range rows {
		if c.Providers[r.provider.Name].Kind == "" {
			return nil
		}
		if err = settings.Check(withPermission(r.request, r.request.Permission), g.env); err == nil {
			return nil
		}
	}
	return err
}

func newRow(name string, tool config.Tool, provider seam.ProviderStatus, request seam.Request) row {
	r := row{name: name, description: tool.Description, request: request, provider: provider, builtIn: tool.BuiltIn}
	if r.request.Schema != nil {
		r.request.Mode = seam.OneShot
	} else if tool.BuiltIn && r.request.Mode == "" && provider.Capabilities.Continuable {
		r.request.Mode = seam.Continuable
	}
	usual := cmp.Or(r.request.Permission, seam.ReadOnly)
	switch {
	case tool.MaxPermission != "":
		if r.maxPermission = tool.MaxPermission; !usual.Within(r.maxPermission) {
			r.request.Permission = r.maxPermission
		}
	case tool.BuiltIn && r.request.Permission == "":
		r.maxPermission = seam.WorkspaceWrite
	default:
		r.maxPermission = usual
	}
	return r
}
