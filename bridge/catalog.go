package bridge

import (
	"context"
	"slices"

	"github.com/invopop/jsonschema"

	"github.com/dsh-gateway/dsh-gateway/seam"
)

// A catalog holds a host's tools.
type catalog struct {
	listed []seam.Tool
	// unlisted can still be called. Their rows share one listed tool.
	unlisted []seam.Tool
}

func (c catalog) all() []seam.Tool { return slices.Concat(c.listed, c.unlisted) }

func hasTool(tools []seam.Tool, name string) bool {
	return slices.ContainsFunc(tools, func(tool seam.Tool) bool { return tool.Name == name })
}

// hostTools lets a row that the user has written keep its name, even if the gateway has come to have a tool of that name.
func (b *toolbox) hostTools(o offer) (c catalog, _ error) {
	rows, err := b.gateway.rows(o)
	if err != nil {
		return catalog{}, err
	}
	isTaken := func(name string) bool { return slices.ContainsFunc(rows, func(r row) bool { return r.name == name }) }
	var minor []row
	for _, r := range rows {
		if r.minor && !isTaken("subagent") {
			minor, c.unlisted = append(minor, r), append(c.unlisted, b.delegationTool(r))
		} else {
			c.listed = append(c.listed, b.delegationTool(r))
		}
	}
	if minor != nil {
		c.listed = append(c.listed, b.sharedTool(minor, c.listed != nil))
	}
	if able := reviewers(rows, o); able != nil && !isTaken("review") {
		c.listed = append(c.listed, b.reviewTool(able))
	}
	if !isTaken("workflow") {
		c.listed = append(c.listed, b.workflowTool())
	}
	c.listed = append(c.listed, b.controls(false)...)
	return c, nil
}

type sharedArguments struct {
	Provider string `json:"provider"`
	delegateArguments
}

// sharedTool is one delegation tool for several rows. If another explains the arguments, it does not.
func (b *toolbox) sharedTool(rows []row, explained bool) seam.Tool {
	tool := seam.Tool{Name: "subagent", Description: "Delegate a task to another kind of agent. Use it only when the user names one of these providers."}
	if explained {
		tool.Description += " Its arguments are those of the other delegation tools."
	}
	providers := providersOf(rows)
	adjust := func(schema *jsonschema.Schema) {
		b.offerArguments(schema, rows...)
		schema.Properties.Value("provider").Enum = enum(providers)
		for argument := range schema.Properties.ValuesFromOldest() {
			if explained {
				argument.Description = ""
			}
		}
	}
	return define(b, tool, adjust, func(ctx context.Context, c call, arguments sharedArguments) (seam.ToolResult, error) {
		i := slices.Index(providers, arguments.Provider)
		if i < 0 {
			return seam.ToolResult{}, invalid("this tool has no provider %q; use one of %v, or that provider's own tool", arguments.Provider, providers)
		}
		return c.delegate(ctx, rows[i].name, arguments.delegateArguments)
	})
}

func enum(names []string) (values []any) {
	for _, name := range names {
		values = append(values, name)
	}
	return values
}
