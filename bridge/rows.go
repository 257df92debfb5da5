package bridge

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/config"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// A row is one delegation tool: a request that a model's call completes.
type row struct {
	name        string
	description string
	request     seam.Request
	// maxPermission bounds what a model may ask for.
	maxPermission seam.Permission
	provider      seam.ProviderStatus
}

func requestOf(tool config.Tool) seam.Request {
	return seam.Request{
		Provider: tool.Provider, Mode: tool.Mode, Persona: tool.Persona, Permission: tool.Permission, Network: tool.Network,
		ToolFilter: tool.ToolFilter, MaxDepth: tool.MaxDepth, NoInstructionFiles: tool.NoInstructions, Timeout: time.Duration(tool.Timeout),
		Model: tool.Model, ModelProvider: tool.ModelProvider, Effort: tool.Effort, MaxOutputTokens: tool.MaxOutputTokens,
	}
}

// checkRows refuses a tool row that its provider could not honour, at either end
// of its range of permissions.
func (g *Gateway) checkRows(c *config.Config, settings seam.Settings) error {
	for _, name := range slices.Sorted(maps.Keys(c.Tools)) {
		tool := c.Tools[name]
		if slices.Contains(controlTools, name) {
			return c.Errorf("tools."+name, "the gateway has a tool of this name; choose another")
		}
		widest := requestOf(tool)
		widest.Permission = cmp.Or(tool.MaxPermission, tool.Permission)
		err := cmp.Or(settings.Check(widest, g.env), settings.Check(withPermission(requestOf(tool), tool.Permission), g.env))
		if refusal, ok := errors.AsType[*seam.Error](err); ok {
			key := "tools." + name
			if reflect.DeepEqual(tool, config.Tool{Provider: tool.Provider, BuiltIn: true}) {
				key = "providers." + tool.Provider
			}
			return c.Errorf(key, "%s", refusal.Message)
		}
	}
	return nil
}

// check is checkRows for a door's defaults. A provider that was registered in
// code is left to the seam.
func (g *Gateway) check(defaults seam.Request) error {
	c, settings, err := g.load()
	if err != nil || c.Providers[defaults.Provider].Kind == "" {
		return err
	}
	return settings.Check(withPermission(defaults, defaults.Permission), g.env)
}

// withPermission drops the network from a request that becomes read-only, as a
// row allows it only to a child that writes.
func withPermission(request seam.Request, permission seam.Permission) seam.Request {
	request.Permission = permission
	request.Network = request.Network && cmp.Or(permission, seam.ReadOnly) != seam.ReadOnly
	return request
}

// FromRow completes a request from the tool row with the given name. What the
// request says wins.
func (g *Gateway) FromRow(name string, request seam.Request) (seam.Request, error) {
	c, _, err := g.load()
	if err != nil {
		return seam.Request{}, err
	}
	tool, ok := c.Tools[name]
	if !ok {
		return seam.Request{}, invalid("there is no tool row %q; the rows are: %s", name, strings.Join(slices.Sorted(maps.Keys(c.Tools)), ", "))
	}
	return merged(request, withPermission(requestOf(tool), cmp.Or(request.Permission, tool.Permission))), nil
}

// merged fills what over leaves empty from under. Denied tools add up, so that
// denying one more never brings another back.
func merged(over, under seam.Request) seam.Request {
	filter := seam.ToolFilter{Allow: over.ToolFilter.Allow, Deny: slices.Concat(under.ToolFilter.Deny, over.ToolFilter.Deny)}
	if filter.Allow == nil {
		filter.Allow = under.ToolFilter.Allow
	}
	fields, fallbacks := reflect.ValueOf(&over).Elem(), reflect.ValueOf(under)
	for i := range fields.NumField() {
		if fields.Field(i).IsZero() {
			fields.Field(i).Set(fallbacks.Field(i))
		}
	}
	over.ToolFilter = filter
	return over
}

// rows returns today's delegation tools. If defaults names a provider, that is
// one tool, "subagent".
func (g *Gateway) rows(defaults seam.Request) ([]row, error) {
	c, _, err := g.load()
	if err != nil {
		return nil, err
	}
	providers, err := g.Providers()
	if err != nil {
		return nil, err
	}
	tools := c.Tools
	if defaults.Provider != "" {
		tool := c.Tools[config.ToolName(defaults.Provider)]
		if !tool.BuiltIn {
			tool = config.Tool{Provider: defaults.Provider, BuiltIn: true}
		}
		tools = map[string]config.Tool{"subagent": tool}
	}
	var rows []row
	for _, name := range slices.Sorted(maps.Keys(tools)) {
		tool := tools[name]
		i := slices.IndexFunc(providers, func(p seam.ProviderStatus) bool { return p.Name == tool.Provider })
		if i < 0 {
			return nil, &seam.Error{Code: seam.CodeNoProvider, Message: fmt.Sprintf("there is no provider %q; `dsh-gateway providers` lists them", tool.Provider)}
		}
		// The two main providers are always listed, and say what they lack when called.
		mainProvider := tool.Provider == config.KindCodex || tool.Provider == config.KindClaudeCode
		if !tool.BuiltIn || providers[i].Ready || mainProvider || defaults.Provider != "" {
			rows = append(rows, newRow(name, tool, providers[i], defaults))
		}
	}
	return rows, nil
}

func newRow(name string, tool config.Tool, provider seam.ProviderStatus, defaults seam.Request) row {
	r := row{name: name, description: tool.Description, request: merged(requestOf(tool), defaults), provider: provider}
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
	case tool.BuiltIn && usual == seam.ReadOnly:
		r.maxPermission = seam.WorkspaceWrite
	default:
		r.maxPermission = usual
	}
	return r
}

// permissions lists the levels that a model may ask for.
func (r row) permissions() []seam.Permission {
	return slices.DeleteFunc(slices.Clone(r.provider.Capabilities.Permissions), func(p seam.Permission) bool { return !p.Within(r.maxPermission) })
}

func invalid(format string, args ...any) error {
	return &seam.Error{Code: seam.CodeInvalidRequest, Message: fmt.Sprintf(format, args...)}
}

func unauthorized(format string, args ...any) error {
	return &seam.Error{Code: seam.CodeUnauthorized, Message: fmt.Sprintf(format, args...)}
}
