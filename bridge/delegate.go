package bridge

import (
	"cmp"
	"context"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"

	"github.com/invopop/jsonschema"

	"github.com/dsh-gateway/dsh-gateway/seam"
)

type delegateArguments struct {
	Description  string          `json:"description" jsonschema_description:"A few words for listings."`
	Prompt       string          `json:"prompt" jsonschema_description:"The whole task, and what to return."`
	Cwd          string          `json:"cwd,omitempty" jsonschema_description:"Absolute directory. Give it if the agent writes."`
	Background   bool            `json:"run_in_background,omitempty" jsonschema_description:"Return its id at once, to work side by side."`
	Permission   seam.Permission `json:"permission,omitempty"`
	Worktree     *bool           `json:"worktree,omitempty" jsonschema_description:"Work in a private copy of the checkout, until apply_changes."`
	Fork         string          `json:"fork,omitempty"`
	Verify       string          `json:"verify,omitempty" jsonschema_description:"A command that must pass, such as the tests. Failures go back to the agent."`
	Agent        string          `json:"agent,omitempty" jsonschema_description:"A role from .claude/agents or .codex/agents, if one was named."`
	OutputSchema json.RawMessage `json:"output_schema,omitempty"`
	Model        string          `json:"model,omitempty" jsonschema_description:"Only if asked for."`
	Effort       string          `json:"effort,omitempty" jsonschema_description:"Only if asked for."`
}

func (b *toolbox) delegationTool(r row) seam.Tool {
	tool := seam.Tool{Name: r.name, Description: r.describe(b.ofChild)}
	adjust := func(schema *jsonschema.Schema) { b.offerArguments(schema, r) }
	return define(b, tool, adjust, func(ctx context.Context, c call, arguments delegateArguments) (seam.ToolResult, error) {
		return c.delegate(ctx, r.name, arguments)
	})
}

func (c call) delegate(ctx context.Context, name string, arguments delegateArguments) (seam.ToolResult, error) {
	receipt, err := c.start(ctx, name, arguments, "")
	if err != nil {
		return seam.ToolResult{}, err
	}
	c.remember(receipt.ID)
	if arguments.Background {
		return receiptResult(receipt, "Started agent %s in the background. Go on with other work; the gateway's wait_agent returns its answer."), nil
	}
	return c.foreground(ctx, receipt)
}

// start starts a child by the row as it is configured now. persona is added to the row's.
func (c call) start(ctx context.Context, name string, arguments delegateArguments, persona string) (seam.Receipt, error) {
	r, err := c.row(name)
	if err == nil && r.provider.Unprobed {
		if _, err = c.gateway.Describe(ctx, r.provider.Name); err == nil {
			r, err = c.row(name)
		}
	}
	if err != nil {
		return seam.Receipt{}, err
	}
	request, err := c.request(r, arguments)
	if err != nil {
		return seam.Receipt{}, err
	}
	if persona != "" {
		request.Persona = strings.TrimSpace(request.Persona + "\n\n" + persona)
	}
	c.report("starting " + request.Provider)
	return c.within(commandsOf(r), r).Start(ctx, request)
}

// commandsOf returns the setup and verify commands that the person has given the rows.
func commandsOf(rows ...row) (commands []string) {
	for _, r := range rows {
		commands = append(commands, r.request.Setup, r.request.Verify)
	}
	return slices.DeleteFunc(commands, func(command string) bool { return command == "" })
}

// request completes a row with a model's arguments.
func (c call) request(r row, arguments delegateArguments) (seam.Request, error) {
	if arguments.Permission != "" && len(r.permissions()) > 0 && !slices.Contains(r.provider.Capabilities.Permissions, arguments.Permission) {
		return seam.Request{}, invalid("there is no permission %q here; use one of %v", arguments.Permission, r.permissions())
	}
	asked := seam.Request{Label: arguments.Description, Prompt: arguments.Prompt, Workspace: arguments.Cwd, Fork: arguments.Fork, Model: arguments.Model, Effort: arguments.Effort}
	if asked.Verify = arguments.Verify; asked.Verify != "" && r.request.Verify != "" {
		return seam.Request{}, invalid("%s has a verify command of its own; leave the argument out", r.name)
	}
	if asked.Agent = arguments.Agent; asked.Agent != "" && r.request.Agent != "" {
		return seam.Request{}, invalid("%s always runs the agent %q; leave the argument out", r.name, r.request.Agent)
	}
	if arguments.Worktree != nil {
		if asked.Worktree = *arguments.Worktree; !asked.Worktree && r.request.Worktree {
			return seam.Request{}, invalid("%s always works in a worktree; leave the argument out", r.name)
		}
	}
	if schema := arguments.OutputSchema; schema != nil && string(schema) != "null" {
		asked.Schema, asked.Mode = schema, seam.OneShot
	}
	request := withPermission(merged(asked, r.request), cmp.Or(arguments.Permission, r.request.Permission))
	if !request.Worktree {
		request.Setup = "" // The row has it for the calls that ask for one.
	}
	writes := cmp.Or(request.Permission, seam.ReadOnly) != seam.ReadOnly || len(r.provider.Capabilities.Permissions) == 0
	forksChild := request.Fork != "" && request.Fork != "host" && request.Fork != c.conversation
	placed := c.ofChild || c.roots != nil || filepath.IsAbs(request.Workspace) || forksChild && request.Workspace == ""
	if writes && !placed {
		return seam.Request{}, invalid("an agent that writes needs cwd, because your host does not say where it works; call again with the project's absolute path")
	}
	return request, nil
}

func (c call) row(name string) (row, error) { return c.gateway.row(c.offered(), name) }

func (g *Gateway) row(o offer, name string) (row, error) {
	rows, err := g.rows(o)
	if err != nil {
		return row{}, err
	}
	if i := slices.IndexFunc(rows, func(r row) bool { return r.name == name }); i >= 0 {
		return rows[i], nil
	}
	_, ignored, _ := g.loadIn(o.dir) // It has just been loaded.
	return row{}, seam.Errorf(seam.CodeNoProvider, "%s has been removed from the configuration, or is not ready; use another tool%s", name, afterwards(ignored))
}
