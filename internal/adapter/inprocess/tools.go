package inprocess

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// maxTogether bounds the calls of one response that run at once.
const maxTogether = 16

// A tool is something that the model can call.
type tool struct {
	name, description string
	parameters        json.RawMessage
	group             driver.ToolGroup
	// acts marks a tool that can change something, which auto review vets.
	acts bool
	run  func(context.Context, *use) (string, error)
}

// A use is one call of a tool.
type use struct {
	turn
	id   string
	tool tool
	driver.ToolCall
	images []driver.Image
}

var nativeTools = []tool{bashTool, readTool, writeTool, editTool, globTool, grepTool}

func (s *session) gatherTools(ctx context.Context) {
	for _, native := range nativeTools {
		if native.name == toolBash && s.spec.Root {
			native = rootBashTool
		}
		if s.spec.Filter.Allows(native.name) {
			s.tools = append(s.tools, native)
		}
	}
	for _, given := range s.spec.Tools {
		s.offer(gatewayTool(given))
	}
	if s.capture != nil {
		s.offer(gatewayTool(s.capture.Tool()))
	}
	s.connectServers(ctx)
}

// offer adds a tool. Servers reject a request in which two share a name.
func (s *session) offer(t tool) {
	if _, taken := s.find(t.name); taken {
		s.notify(fmt.Sprintf("A second tool named %s was left out; rename it.", t.name))
		return
	}
	s.tools = append(s.tools, t)
}

// find returns a tool that only fails if there is none of that name.
func (s *session) find(name string) (tool, bool) {
	if i := slices.IndexFunc(s.tools, func(t tool) bool { return t.name == name }); i >= 0 {
		return s.tools[i], true
	}
	return failing(name, fmt.Errorf("there is no tool %q; use one of those that you are offered", name)), false
}

func failing(name string, err error) tool {
	return tool{name: name, run: func(context.Context, *use) (string, error) { return "", err }}
}

func gatewayTool(given driver.Tool) tool {
	return tool{
		name: given.Name, description: given.Description, parameters: given.InputSchema, acts: !given.ReadOnly,
		run: func(ctx context.Context, u *use) (string, error) {
			result := given.Call(ctx, u.Input, func(text string) { u.emit(driver.Event{Type: driver.EventProgress, ID: u.id, Text: text}) })
			u.Failed = result.IsError
			return result.Text, nil
		},
	}
}

// perform runs the calls of one response. Commands and edits keep their order,
// since each may build on the last. The calls between them run together.
func (t turn) perform(ctx context.Context, calls []toolCall) {
	uses := make([]*use, len(calls))
	for i, c := range calls {
		uses[i] = t.announce(c)
	}
	results := make([]driver.Event, len(uses))
	slots := make(chan struct{}, maxTogether)
	var running sync.WaitGroup
	for i, u := range uses {
		if u.tool.group == driver.GroupShell || u.tool.group == driver.GroupEdit {
			running.Wait()
			results[i] = u.finish(ctx)
			continue
		}
		slots <- struct{}{}
		running.Go(func() {
			results[i] = u.finish(ctx)
			<-slots
		})
	}
	running.Wait()
	for _, result := range results {
		t.history.add(result)
	}
}

func (t turn) announce(c toolCall) *use {
	u := &use{turn: t, id: t.history.unusedID(c.ID)}
	u.tool, _ = t.find(c.Function.Name)
	u.Name, u.Kind, u.Input = u.tool.name, u.tool.group, json.RawMessage(cmp.Or(c.Function.Arguments, "{}"))
	if u.Input[0] != '{' || !json.Valid(u.Input) {
		u.tool, u.Input = failing(u.Name, errors.New("the arguments are not one JSON object; make the call again")), json.RawMessage("{}")
	}
	if u.Kind != "" {
		var about struct{ Command, Pattern, Path string }
		_ = json.Unmarshal(u.Input, &about) // The tool reports a wrong type.
		if u.Title = cmp.Or(about.Command, about.Pattern, about.Path); about.Path != "" {
			u.Paths = []string{absolute(t.spec.Workspace, about.Path)}
		}
	}
	event := driver.Event{Type: driver.EventToolCall, ID: u.id, Tool: new(u.ToolCall), Memo: memo{Extra: c.Extra}.encoded()}
	t.note(event)
	return u
}

// finish runs the call, and returns its result for the history.
func (u *use) finish(ctx context.Context) driver.Event {
	text, err := u.attempt(ctx)
	if ctx.Err() != nil && err != nil {
		err = errors.New("the turn was interrupted")
	}
	if err != nil {
		text, u.Failed = joinLines(text, "Error: "+err.Error()), true
	}
	u.Input = nil
	result := driver.Event{Type: driver.EventToolResult, ID: u.id, Text: cmp.Or(shorten(text), "(no output)"), Tool: &u.ToolCall}
	u.emit(result)
	result.Images = u.images // They would swell the transcript.
	return result
}

func (u *use) attempt(ctx context.Context) (string, error) {
	if u.spec.AutoReview && u.tool.acts {
		if err := u.review(ctx); err != nil {
			return "", err
		}
	}
	if err := ctx.Err(); err != nil {
		return "", err
	}
	return u.tool.run(ctx, u)
}

// approval describes the call as a request to go beyond what is allowed.
func (u *use) approval(action, reason string) driver.Approval {
	approval := driver.Approval{CallID: u.id, Tool: u.Name, Action: action, Reason: reason}
	if u.Kind == driver.GroupShell {
		approval.Directory = u.spec.Workspace
	}
	return approval
}

// deny records a denial that nobody was asked about.
func (u *use) deny(action, reason string) {
	u.emit(driver.Event{Type: driver.EventApproval, Approval: new(u.approval(action, reason))})
}

// refuse is deny, with the error for the model.
func (u *use) refuse(action, reason string) error {
	u.deny(action, reason)
	return fmt.Errorf("denied: %s", reason)
}

// taking makes a tool's run from a function of its decoded arguments.
func taking[Arguments any](run func(*use, context.Context, Arguments) (string, error)) func(context.Context, *use) (string, error) {
	return func(ctx context.Context, u *use) (string, error) {
		var arguments Arguments
		if err := json.Unmarshal(u.Input, &arguments); err != nil {
			return "", fmt.Errorf("the arguments do not fit the tool's parameters: %w", err)
		}
		return run(u, ctx, arguments)
	}
}
