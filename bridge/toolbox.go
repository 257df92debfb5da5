package bridge

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/invopop/jsonschema"

	"github.com/dsh-gateway/dsh-gateway/internal/app/review"
	"github.com/dsh-gateway/dsh-gateway/internal/app/wake"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// A toolbox holds the tools of one model: an MCP host's, or a child's.
type toolbox struct {
	gateway *Gateway
	// locate finds out who is calling, and from where.
	locate func(context.Context) (place, error)
	offer  offer
	// ofChild is set for a child's tools. The seam knows where a child works, and has
	// its transcript.
	ofChild bool
	// waitLimit, unless zero, bounds how long a call blocks.
	waitLimit time.Duration
	// host is nil for a child's tools.
	host *hostLink
	// reminds adds to each result what is unread, or waits for the user.
	reminds bool

	mu      sync.Mutex
	started []string                 // the children that these tools have started or messaged
	raised  map[string]bool          // the questions that a call has put to the user, or is putting
	reviews map[string]review.Change // what each reviewer was given, if it outlasted its call
}

// A place is a caller and the directories that it may have a child write in.
type place struct {
	*seam.Caller
	// roots is nil if the host has named none.
	roots []string
	// conversation is the host's that is calling, if that is known.
	conversation string
}

// A call is one use of a tool.
type call struct {
	*toolbox
	place
	began    time.Time
	progress func(string) // may be nil
	wake     *wake.Call   // may be nil
}

// offered returns the offer for where the caller works now.
func (c call) offered() offer {
	o := c.offer
	if !c.ofChild {
		o.dir = c.Workspace()
	}
	return o
}

func (g *Gateway) childToolbox(child *seam.Caller, reach seam.Reach) *toolbox {
	return &toolbox{gateway: g, offer: offer{dir: reach.Dir}, ofChild: true, locate: func(context.Context) (place, error) { return place{Caller: child}, nil }}
}

// childTools is the seam's factory for the tools of a child.
func (g *Gateway) childTools(child *seam.Caller, reach seam.Reach) []seam.Tool {
	box := g.childToolbox(child, reach)
	if !reach.Children {
		return []seam.Tool{box.reportTool()}
	}
	// The configuration was loaded a moment ago for this very start. If it has
	// broken since, the child goes without.
	rows, err := g.rows(box.offer)
	if err != nil {
		return nil
	}
	var tools []seam.Tool
	for _, r := range rows {
		tools = append(tools, box.delegationTool(r))
	}
	if reach.Workflows && !hasTool(tools, "workflow") {
		tools = append(tools, box.workflowTool())
	}
	return append(tools, box.controls(reach.Parent)...)
}

func (b *toolbox) controls(hasParent bool) []seam.Tool {
	return []seam.Tool{b.waitTool(), b.sendTool(hasParent), b.interruptTool(), b.listTool(), b.readTool(), b.readChangesTool(), b.applyChangesTool()}
}

// remember notes that the call has given a child work.
func (c call) remember(id string) {
	c.wake.GivesWork(id)
	c.mu.Lock()
	defer c.mu.Unlock()
	if !slices.Contains(c.started, id) {
		c.started = append(c.started, id)
	}
}

// define makes a tool whose arguments are an A. adjust, unless nil, edits the
// schema that is generated from A.
func define[A any](b *toolbox, tool seam.Tool, adjust func(*jsonschema.Schema), run func(context.Context, call, A) (seam.ToolResult, error)) seam.Tool {
	schema := (&jsonschema.Reflector{Anonymous: true, DoNotReference: true}).Reflect(new(A))
	schema.Version = ""
	if adjust != nil {
		adjust(schema)
	}
	tool.InputSchema, _ = json.Marshal(schema) // It holds only strings, lists and maps.
	tool.Call = func(ctx context.Context, raw json.RawMessage, progress func(string)) seam.ToolResult {
		c := call{toolbox: b, began: time.Now(), progress: progress, wake: b.host.begin()}
		defer c.wake.End(ctx)
		var arguments A
		var result seam.ToolResult
		var err error
		if c.place, err = b.locate(ctx); err != nil {
			return errorResult(err)
		}
		if err = decodeArguments(raw, schema, &arguments); err == nil {
			result, err = run(ctx, c, arguments)
		}
		if err != nil {
			result = errorResult(err)
		}
		return c.withReminders(result)
	}
	return tool
}

func decodeArguments(raw json.RawMessage, schema *jsonschema.Schema, arguments any) error {
	if len(raw) == 0 {
		raw = json.RawMessage("{}")
	}
	var given map[string]any
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.DisallowUnknownFields()
	err := json.Unmarshal(raw, &given)
	if err == nil {
		err = decoder.Decode(arguments)
	}
	if err != nil {
		var known []string
		for name := range schema.Properties.KeysFromOldest() {
			known = append(known, name)
		}
		return invalid("bad arguments (%s); this tool takes: %s", strings.TrimPrefix(err.Error(), "json: "), strings.Join(known, ", "))
	}
	for _, name := range schema.Required {
		if given[name] == nil {
			return invalid("the argument %q is missing; call again with it", name)
		}
	}
	return nil
}
