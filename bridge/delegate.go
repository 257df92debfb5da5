package bridge

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/invopop/jsonschema"

	"github.com/dsh-gateway/dsh-gateway/seam"
)

type delegateArguments struct {
	Description  string          `json:"description" jsonschema_description:"A few words that name the task in listings."`
	Prompt       string          `json:"prompt" jsonschema_description:"The whole task, with the context it needs and what to return."`
	Cwd          string          `json:"cwd,omitempty" jsonschema_description:"Absolute path of the directory to work in. Give it whenever the agent is to write."`
	Background   bool            `json:"run_in_background,omitempty" jsonschema_description:"Return the agent's id at once. Use it to run several agents side by side, then call wait_agent once."`
	Permission   seam.Permission `json:"permission,omitempty"`
	Worktree     *bool           `json:"worktree,omitempty" jsonschema_description:"Work in a private copy of the git checkout, uncommitted work included. Use it for agents that write side by side. Your files change only when you call apply_changes."`
	Fork         string          `json:"fork,omitempty" jsonschema_description:"The id of an earlier agent of yours, of any kind. The new agent starts with that one's finished turns and in its directory, but with its own permission: the way from a review to a fix."`
	Verify       string          `json:"verify,omitempty" jsonschema_description:"A shell command that must pass before the work counts as done, such as the tests. It runs in the agent's directory and sandbox after each answer, and a failure goes back to the agent to fix."`
	Agent        string          `json:"agent,omitempty" jsonschema_description:"The name of an agent from .claude/agents or .codex/agents, whose role, model and tools to use. Only if the user or the project's instructions name one."`
	OutputSchema json.RawMessage `json:"output_schema,omitempty"`
	Model        string          `json:"model,omitempty" jsonschema_description:"Only if the user named a model."`
	Effort       string          `json:"effort,omitempty" jsonschema_description:"Reasoning effort, such as low, medium or high. Only if the user asked."`
}

func (b *toolbox) delegationTool(r row) seam.Tool {
	tool := seam.Tool{Name: r.name, Description: r.describe(b.ofChild)}
	return define(b, tool, r.adjustSchema, func(ctx context.Context, c call, arguments delegateArguments) (seam.ToolResult, error) {
		return c.delegate(ctx, r.name, arguments)
	})
}

// describe tells a child, or else an outside host, what the new agent will know.
func (r row) describe(toChild bool) string {
	text := cmp.Or(r.description, fmt.Sprintf("Delegate a task to a separate %s agent.", r.provider.Name))
	switch inherits := r.provider.Capabilities.InheritsParentContext; {
	case inherits && toChild:
		text += " The agent starts with your finished turns, but knows nothing of the turn that you are in: put the latest request and what you have found since in the prompt."
	case inherits:
		text += " The gateway cannot see this conversation, so this tool works only with fork, to carry on from an earlier agent."
	default:
		text += " The agent sees the workspace but nothing of this conversation, so the prompt must stand alone."
	}
	text += " The call waits and returns the agent's answer and id. If it says that the agent is still running, call wait_agent; never start the task again."
	if r.request.Worktree {
		text += " It works in a private copy of the checkout: your files change only when you call apply_changes."
	}
	if r.request.Verify != "" {
		text += " Each answer is checked by a command, and the result says whether that passed."
	}
	if r.request.Mode == seam.Continuable {
		text += " For a follow-up, use send_message: the agent remembers its earlier work."
	}
	return text
}

// adjustSchema offers only what the row and its provider can honour.
func (r row) adjustSchema(schema *jsonschema.Schema) {
	permission := &jsonschema.Schema{Type: "string", Description: fmt.Sprintf(
		"What the agent may do; the default is %s. To edit files or run tests it needs workspace-write.", cmp.Or(r.request.Permission, seam.ReadOnly))}
	for _, level := range r.permissions() {
		permission.Enum = append(permission.Enum, level)
	}
	schema.Properties.Set("permission", permission)
	schema.Properties.Set("output_schema", &jsonschema.Schema{Type: "object", AdditionalProperties: jsonschema.TrueSchema,
		Description: "A JSON Schema with an object at its root. The answer is then JSON that matches it, and the agent takes no follow-up."})
	declared := r.provider.Capabilities
	for name, offered := range map[string]bool{
		"permission": permission.Enum != nil, "output_schema": declared.OutputSchema, "model": declared.Model, "effort": declared.Effort,
		"fork": declared.Fork, "worktree": !r.request.Worktree, "agent": r.request.Agent == "",
		"verify": r.request.Verify == "" && permission.Enum != nil,
	} {
		if !offered {
			schema.Properties.Delete(name)
		}
	}
}

func (c call) delegate(ctx context.Context, name string, arguments delegateArguments) (seam.ToolResult, error) {
	receipt, err := c.start(ctx, name, arguments, "")
	if err != nil {
		return seam.ToolResult{}, err
	}
	c.remember(receipt.ID)
	if arguments.Background {
		return receiptResult(receipt, "Started agent %s in the background. Go on with other work; wait_agent returns its answer."), nil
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
	commands := slices.DeleteFunc([]string{r.request.Setup, r.request.Verify}, func(command string) bool { return command == "" })
	return c.within(commands, r).Start(ctx, request)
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
	placed := c.ofChild || c.roots != nil || filepath.IsAbs(request.Workspace) || request.Fork != "" && request.Workspace == ""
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
