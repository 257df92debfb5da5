package bridge

import (
	"cmp"
	"context"
	"encoding/json"
	"path/filepath"
	"slices"

	"github.com/invopop/jsonschema"

	"github.com/dsh-gateway/dsh-gateway/internal/app/workflow"
	"github.com/dsh-gateway/dsh-gateway/internal/app/workflow/script"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/paths"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

type workflowArguments struct {
	Script     string          `json:"script,omitempty"`
	Name       string          `json:"name,omitempty" jsonschema_description:"A saved script, or a .js file. fix, best-of and ralph take the task as args, and need verify and workspace-write."`
	Args       json.RawMessage `json:"args,omitempty"`
	Meta       json.RawMessage `json:"meta,omitempty"`
	Provider   string          `json:"provider,omitempty"`
	Cwd        string          `json:"cwd,omitempty"`
	Permission seam.Permission `json:"permission,omitempty"`
	Verify     string          `json:"verify,omitempty"`
	Resume     string          `json:"resume,omitempty" jsonschema_description:"A run's id. Finished agents are reused."`
	RerunCut   bool            `json:"rerun_cut,omitempty"`
	Background bool            `json:"run_in_background,omitempty"`
}

func (g *Gateway) engine() workflow.Engine {
	return workflow.Engine{Service: g.Service, Env: g.env, Home: g.home}
}

// backendRows returns the rows that a script may name by their providers. One with a role of its own is not one, unless it is served alone.
func backendRows(rows []row, o offer) []row {
	return slices.DeleteFunc(slices.Clone(rows), func(r row) bool {
		return !r.builtIn && !o.single() || r.provider.Capabilities.InheritsParentContext
	})
}

func (b *toolbox) workflowTool() seam.Tool {
	tool := seam.Tool{Name: "workflow", Description: "Run many agents from JavaScript, when the user asks for a workflow. The script is an async function body with " +
		"agent(prompt, {backend, label, schema}), parallel(thunks), pipeline(items, ...stages) and args, and returns JSON. A failed agent gives null."}
	adjust := func(schema *jsonschema.Schema) {
		schema.Properties.Set("args", &jsonschema.Schema{AnyOf: []*jsonschema.Schema{{Type: "string"}, {Type: "object"}}})
		schema.Properties.Set("meta", &jsonschema.Schema{Type: "object"})
	}
	return define(b, tool, adjust, func(ctx context.Context, c call, arguments workflowArguments) (seam.ToolResult, error) {
		rows, err := c.gateway.rows(c.offered())
		if err != nil {
			return seam.ToolResult{}, err
		}
		begin := c.startRun
		if arguments.Resume != "" {
			begin = c.resumeRun
		}
		run, err := begin(ctx, backendRows(rows, c.offer), arguments)
		if err != nil {
			return seam.ToolResult{}, err
		}
		if c.remember(run.ID); arguments.Background {
			return receiptResult(run.Receipt, "Started the workflow as agent %s, in the background. Go on with other work; the gateway's wait_agent returns its result."), nil
		}
		// Unlike a child, a run is not stopped with the call: it is to outlive its host.
		waited, err := c.wait(ctx, []string{run.ID}, seam.WaitOptions{})
		return singleResult(run.Receipt, waited), err
	})
}

func (c call) startRun(ctx context.Context, rows []row, arguments workflowArguments) (workflow.Run, error) {
	dir := paths.From(c.Workspace(), arguments.Cwd)
	job, label, err := c.jobOf(ctx, paths.Resolve(dir), arguments)
	if err != nil {
		return workflow.Run{}, err
	}
	if job.Script.Name == "" {
		return workflow.Run{}, invalid("give a script, the name of one, or the id of a run to resume")
	}
	names := providersOf(rows)
	i := slices.Index(names, cmp.Or(arguments.Provider, string(job.Script.Dialect())))
	if arguments.Provider == "" && names != nil && (i < 0 || rows[i].minor) {
		i = max(slices.IndexFunc(rows, func(r row) bool { return !r.minor && r.provider.Ready }), 0)
	}
	if i < 0 {
		return workflow.Run{}, invalid("there is no provider %q here; use one of %v", arguments.Provider, names)
	}
	request, err := c.request(rows[i], delegateArguments{Description: label, Cwd: arguments.Cwd, Permission: arguments.Permission, Verify: arguments.Verify})
	if err != nil {
		return workflow.Run{}, err
	}
	request.Setup, job.Backends = rows[i].request.Setup, backendsOf(rows)
	return c.gateway.engine().Start(ctx, c.within(commandsOf(rows...), rows...), request, job)
}

func (c call) resumeRun(ctx context.Context, rows []row, arguments workflowArguments) (workflow.Run, error) {
	child, err := c.Get(arguments.Resume)
	if err != nil {
		return workflow.Run{}, err
	}
	was := child.Request
	if cmp.Or(arguments.Provider, was.Provider) != was.Provider || cmp.Or(arguments.Permission, child.Permission) != child.Permission ||
		cmp.Or(arguments.Verify, was.Verify) != was.Verify || arguments.Cwd != "" && !paths.Same(arguments.Cwd, child.Workspace) {
		return workflow.Run{}, invalid("a run keeps its provider, cwd, permission and verify; leave them out, or start a new run")
	}
	edit, _, err := c.jobOf(ctx, child.Workspace, arguments)
	if err != nil {
		return workflow.Run{}, err
	}
	return c.gateway.engine().Resume(ctx, c.within(commandsOf(rows...), rows...), child.ID, func(job *workflow.Job) {
		if edit.Script.Name != "" {
			job.Script, job.Path = edit.Script, edit.Path
		}
		if edit.Args != nil {
			job.Args = edit.Args
		}
		job.Backends, job.RerunCut = backendsOf(rows), arguments.RerunCut
	})
}

// jobOf returns a job with no script if the call names none.
func (c call) jobOf(ctx context.Context, dir string, arguments workflowArguments) (job workflow.Job, label string, err error) {
	var meta script.Meta
	switch {
	case arguments.Script != "" && arguments.Name != "":
		return job, "", invalid("give a script or a name, not both")
	case arguments.Meta != nil && json.Unmarshal(arguments.Meta, &meta) != nil:
		return job, "", invalid("meta is an object with a name and a description; correct it, or leave it out")
	case filepath.Ext(arguments.Name) == ".js":
		job, err = c.gateway.engine().At(dir, arguments.Name)
	case arguments.Name != "":
		job, err = c.gateway.engine().Named(ctx, dir, arguments.Name)
	case arguments.Script != "":
		job.Script = workflow.NewSource("script", arguments.Script)
	}
	if string(arguments.Args) != "null" {
		job.Args = arguments.Args
	}
	return job, meta.Name, err
}

func backendsOf(rows []row) map[string]seam.Request {
	backends := map[string]seam.Request{}
	for _, r := range rows {
		backends[r.provider.Name] = r.request
	}
	return backends
}
