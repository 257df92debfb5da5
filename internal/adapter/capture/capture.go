// Package capture gets a structured answer from a runtime that has no way to ask
// for one, by giving its model a tool to answer with.
package capture

import (
	"context"
	"encoding/json"
	"slices"
	"sync/atomic"

	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// ToolName is the name of the tool.
const ToolName = "structured_output"

// A Capture holds the answer of the current turn. It judges nothing: the seam
// validates the answer and asks for a repair.
type Capture struct {
	schema json.RawMessage
	answer atomic.Pointer[json.RawMessage]
}

// New returns a capture for the caller's schema.
func New(schema json.RawMessage) *Capture { return &Capture{schema: schema} }

// Instructions tells the model how to answer. It repeats the schema, as runtimes
// drop the keywords that they do not know from a tool's.
func (c *Capture) Instructions() string {
	return "Give your final answer by calling the " + ToolName + " tool once. Its arguments must match this JSON Schema:\n" + string(c.schema)
}

// Tool returns the tool, whose arguments are the answer.
func (c *Capture) Tool() driver.Tool {
	return driver.Tool{
		Name: ToolName, Description: "Give your final answer. Call it once, when the work is done.", InputSchema: c.schema, ReadOnly: true,
		Call: func(_ context.Context, arguments json.RawMessage, _ func(string)) driver.ToolResult {
			if len(arguments) == 0 {
				arguments = json.RawMessage("{}")
			}
			c.answer.Store(new(slices.Clone(arguments)))
			return driver.ToolResult{Text: "Your answer is recorded. End your turn now."}
		},
	}
}

// Take returns the last answer for Outcome.Structured, or nil, and forgets it.
func (c *Capture) Take() json.RawMessage {
	if answer := c.answer.Swap(nil); answer != nil {
		return *answer
	}
	return nil
}
