package conformance

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// The prerequisites are the checks that find out what a backend can do at all. A check
// names those that it builds on, and is blocked if one fails. All build on replies.
const (
	replies      = "reply"
	hasShell     = "shell"
	streams      = "stream"
	tellsFailure = "failure"
)

var prerequisiteChecks = []check{
	{name: replies, group: coreGroup, run: checkReply,
		why: "Every other check needs a turn that ends, with the model's words as its answer."},
	{name: hasShell, group: coreGroup, run: checkShell,
		why: "A child does its work through commands, and so do many of the checks."},
	{name: streams, group: coreGroup, run: checkStreams,
		why: "A turn can be watched, or cut short with what it has said, only if its text comes as it is written."},
	{name: tellsFailure, group: coreGroup, run: checkTellsFailure,
		why: "A turn whose model request is rejected must end, and as an error."},
}

// blocker returns the first of c's prerequisites that is missing, or "".
func (c check) blocker(missing []string) string {
	for _, name := range missing {
		if name == replies || slices.Contains(c.after, name) {
			return name
		}
	}
	return ""
}

func checkReply(t *trial) {
	result := t.promptly(done)
	t.completed(result)
	t.equal("the output", result.Output, done.Text)
}

func checkShell(t *trial) {
	id, task := t.start(seam.Request{}, scripted.Do(readme.show), done)
	if first := t.awaitRequest(task); !first.OffersShell(t.options.ShellTool) {
		t.errorf("no shell tool was offered to the model (its tools are %q), want one that runs a command", toolNames(first))
		t.awaitResult(id, "the turn to end after the model's call")
		if !strings.Contains(t.await(id, task).toolOutput(), readme.text) {
			return
		}
		t.problems = nil // It has one that it does not list.
	}
	t.contains("what the model was told of its command", t.await(id, task).toolOutput(), readme.text)
}

func checkStreams(t *trial) {
	release := make(chan struct{})
	defer close(release)
	id, task := t.start(seam.Request{}, scripted.Reply{Text: partial, Hold: release})
	var body struct{ Stream bool }
	if first := t.awaitRequest(task); first.Dialect != scripted.Gemini { // That one asks in the address.
		t.must(json.Unmarshal(first.Body, &body))
		t.require(body.Stream, `the model was asked for its whole answer at once, want a request with "stream": true`)
	}
	t.awaitText(id, partial)
}

func checkTellsFailure(t *trial) {
	result := t.promptly(scripted.Fail(http.StatusBadRequest, "The request is malformed."))
	t.ended(result, seam.Errored, result.Failure)
}

// promptly runs a turn that has nothing left to do once the model has given this reply.
func (t *trial) promptly(reply scripted.Reply) seam.Result {
	id, _ := t.start(seam.Request{}, reply)
	t.awaitResult(id, "the turn to end after the model's reply")
	return t.wait(id)
}

func toolNames(requests ...*scripted.Request) []string {
	var names []string
	for _, r := range requests {
		for _, tool := range r.Tools {
			names = append(names, tool.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// shellAdvice is for a shell that may be there under another name.
func (t *trial) shellAdvice() string {
	requests := t.world.Model.Requests()
	switch offered := toolNames(requests...); {
	case slices.ContainsFunc(requests, func(r *scripted.Request) bool { return r.OffersShell(t.options.ShellTool) }):
	case t.options.ShellTool != "":
		return fmt.Sprintf("The backend offered its model no tool named %q. Correct --shell-tool or the row's shellTool; it offered %q.", t.options.ShellTool, offered)
	case len(offered) > 0:
		return fmt.Sprintf("If one of %q runs commands, name it with --shell-tool or the row's shellTool. If not: %s", offered, lessons[hasShell].general)
	}
	return ""
}
