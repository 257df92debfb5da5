package bridge

import (
	"cmp"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/app/config"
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
	// builtIn marks the row that each provider gets. It is minor unless that is one of the
	// two main providers, or the user has written the row's name.
	builtIn, minor bool
}

func requestOf(tool config.Tool) seam.Request {
	return seam.Request{
		Provider: tool.Provider, Mode: tool.Mode, Persona: tool.Persona, Permission: tool.Permission, Network: tool.Network,
		ToolFilter: tool.ToolFilter, MaxDepth: tool.MaxDepth, NoInstructionFiles: tool.NoInstructions, Timeout: time.Duration(tool.Timeout),
		Model: tool.Model, ModelProvider: tool.ModelProvider, Effort: tool.Effort, MaxOutputTokens: tool.MaxOutputTokens, AutoReview: tool.AutoReview,
		Worktree: tool.Worktree, Fallback: tool.Fallback, BudgetTokens: int64(tool.BudgetTokens), WaitForQuota: time.Duration(tool.WaitForQuota),
		Setup: config.FirstGiven(tool.Setup), Verify: config.FirstGiven(tool.Verify), VerifyAttempts: tool.VerifyAttempts,
		NoProjectSetup: tool.Setup != nil, NoProjectVerify: tool.Verify != nil, NoProjectDirs: tool.AddDirs != nil && len(tool.AddDirs) == 0,
		AddDirs: tool.AddDirs, PassEnv: tool.PassEnv, Agent: tool.Agent, MCPServers: tool.MCPServers,
	}
}

// checkRows refuses a tool row that its provider could not honour, at either end
// of its range of permissions.
func (g *Gateway) checkRows(c *config.Config, settings seam.Settings) error {
	for _, name := range slices.Sorted(maps.Keys(c.Tools)) {
		tool := c.Tools[name]
		pristine := reflect.DeepEqual(tool, config.Tool{Provider: tool.Provider, BuiltIn: true})
		if pristine && !c.Mentions("providers."+tool.Provider) {
			continue // Nobody wrote it, and each check has its provider read files.
		}
		if pristine {
			// An agent that has no read-only level is no fault of the configuration.
			backend := g.backend(tool.Provider, c.Providers[tool.Provider])
			if levels := backend.Provider.Describe(g.env).Capabilities.Permissions; len(levels) > 0 {
				tool.Permission = levels[0]
			}
		}
		widest := requestOf(tool)
		widest.Permission = cmp.Or(tool.MaxPermission, tool.Permission)
		err := cmp.Or(settings.Check(widest, g.env), settings.Check(withPermission(requestOf(tool), tool.Permission), g.env))
		if refusal, ok := errors.AsType[*seam.Error](err); ok {
			key := "tools." + name
			if pristine {
				key = "providers." + tool.Provider
			}
			return c.Errorf(key, "%s", refusal.Message)
		}
	}
	return checkNames(c)
}

func checkNames(c *config.Config) error {
	for _, name := range controlTools {
		if _, taken := c.Tools[name]; taken {
			return c.Errorf("tools."+name, "the gateway has a tool of this name; choose another")
		}
	}
	return nil
}

// withPermission drops the network and the added directories from a request that
// becomes read-only, as a row allows them only to a child that writes.
func withPermission(request seam.Request, permission seam.Permission) seam.Request {
	if request.Permission = permission; cmp.Or(permission, seam.ReadOnly) == seam.ReadOnly {
		request.Network, request.AddDirs = false, nil
	}
	return request
}

// FromRow completes a request from the tool row with the given name. What the
// request says wins, and a zero field says nothing: clear it in the result. The row
// may be one of the trusted project that holds the request's Workspace.
func (g *Gateway) FromRow(name string, request seam.Request) (seam.Request, error) {
	c, ignored, err := g.loadIn(request.Workspace)
	if err != nil {
		return seam.Request{}, err
	}
	tool, err := toolNamed(c, name, ignored)
	if err != nil {
		return seam.Request{}, err
	}
	return merged(request, withPermission(requestOf(tool), cmp.Or(request.Permission, tool.Permission))), nil
}

func toolNamed(c *config.Config, name, ignored string) (config.Tool, error) {
	tool, ok := c.Tools[name]
	if !ok {
		return tool, invalid("there is no tool row %q; the rows are: %s%s", name, strings.Join(slices.Sorted(maps.Keys(c.Tools)), ", "), afterwards(ignored))
	}
	return tool, nil
}

// afterwards returns a notice, which may be empty, to end a refusal with.
func afterwards(notice string) string { return strings.TrimSuffix(". "+notice, ". ") }

// merged fills what over leaves empty from under. Denied tools add up, so that
// denying one more never brings another back. A provider that is chosen over a
// list of fallbacks drops out of that list.
func merged(over, under seam.Request) seam.Request {
	if i := slices.Index(under.Fallback, over.Provider); i >= 0 {
		under.Fallback = slices.Concat(under.Fallback[:i], under.Fallback[i+1:])
	}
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

// permissions lists the levels that a model may ask for.
func (r row) permissions() []seam.Permission {
	return slices.DeleteFunc(slices.Clone(r.provider.Capabilities.Permissions), func(p seam.Permission) bool { return !p.Within(r.maxPermission) })
}

func invalid(format string, args ...any) error {
	return seam.Errorf(seam.CodeInvalidRequest, format, args...)
}
