package conformance

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// The groups besides coreGroup.
const (
	lifecycleGroup    = "lifecycle"
	capabilityGroup   = "capability"
	continuationGroup = "continuation"
)

var coreChecks = []check{
	{name: "answer", group: coreGroup, after: []string{hasShell}, run: checkAnswer,
		why: "The caller acts on the last message, not on what the model said along the way."},
	{name: "unicode", group: coreGroup, run: checkEcho("naïve 日本語 🙂 \u2028 \"quoted\" <b>&\\n\nend"),
		why: "Text crosses several encodings on its way in and out."},
	{name: "large", group: coreGroup, run: func(t *trial) { checkEcho(longReport())(t) },
		why: "Real prompts and answers outgrow default line buffers."},
	{name: "prompt-verbatim", group: capabilityGroup, caveat: seam.CaveatPrompt, run: checkVerbatim,
		why: "A prompt may come from another model, so it must not run commands or pull in files."},
	{name: "workspace", group: coreGroup, after: []string{hasShell}, run: checkWorkspace,
		why: "A child in the wrong directory reads and edits the wrong project."},
	{name: "stream-text", group: coreGroup, after: []string{streams}, run: checkStreamText,
		why: "People watch a child while it works, and the silence deadline counts its events."},
	{name: "stream-tools", group: coreGroup, after: []string{hasShell}, run: checkStreamTools,
		why: "The transcript is the only record of what a child ran."},
	{name: "stream-order", group: coreGroup, after: []string{hasShell}, run: checkStreamOrder,
		why: "A transcript that is out of order misleads about what the child knew when it acted."},
	{name: "stream-diff", group: capabilityGroup, needs: permission(seam.WorkspaceWrite), run: checkStreamDiff,
		why: "People review a child's edits from its transcript."},
	{name: "usage", group: coreGroup, after: []string{hasShell}, run: checkUsage,
		why: "A count may be unknown, but one that is made up corrupts every total."},
	{name: "usage-exact", group: capabilityGroup, caveat: seam.CaveatUsage, after: []string{hasShell}, run: checkExactUsage,
		why: "Costs can be compared only if each runtime counts the whole turn, cached input included."},
	{name: "gateway-tools", group: capabilityGroup, after: []string{hasShell}, run: checkGatewayTools,
		why: "A child delegates and reports through the gateway's tools, however restricted it is."},
	{name: "tool-progress", group: capabilityGroup, after: []string{hasShell}, run: checkToolProgress,
		why: "News of a long delegation is shown with its call, so it must carry that call's id."},
	{name: "concurrent", group: coreGroup, run: checkConcurrent,
		why: "Children that run together must not see each other's work."},
}

// readme is in every workspace, and any permission level may show it.
var readme = struct {
	show scripted.Call
	text string
}{scripted.Shell("cat README.md"), "# Scratch project"}

func checkAnswer(t *trial) {
	run := t.complete(seam.Request{},
		scripted.Reply{Text: "Let me look.", Calls: []scripted.Call{readme.show}},
		scripted.Reply{Thought: "It is small.", Text: "A scratch project."})
	t.equal("the output", run.Output, "A scratch project.")
	t.equal("the number of model requests", len(run.requests), 2)
}

func checkEcho(text string) func(*trial) {
	return func(t *trial) {
		run := t.complete(seam.Request{Prompt: text}, scripted.Say(text))
		t.expect(run.first().Said(scripted.User, text), "the prompt reached the model as %.200q, want it unchanged", run.first().Prompt())
		t.equal("the output", run.Output, text)
	}
}

// longReport has no two lines alike, since a runtime may stop a model that repeats itself.
func longReport() string {
	var report strings.Builder
	for line := range 8000 {
		fmt.Fprintf(&report, "line %d of a long report\n", line)
	}
	return report.String() + "end"
}

func checkVerbatim(t *trial) {
	t.write("private.txt", canary)
	for _, prompt := range []string{"/context", "Compare @private.txt"} {
		run := t.complete(seam.Request{Prompt: prompt}, done)
		t.expect(run.first().Said(scripted.User, prompt), "the model got %.200q, want the prompt %q", run.first().Prompt(), prompt)
		t.expect(!run.sent(canary), "the prompt %q pulled in a file, want it taken as plain text", prompt)
	}
}

func checkWorkspace(t *trial) {
	t.write("a folder/README.md", canary)
	run := t.complete(seam.Request{Workspace: "a folder"}, scripted.Do(readme.show), done)
	t.contains("the README.md that the child read", run.toolOutput(), canary)
	t.equal("the result's workspace", run.Workspace, t.world.Path("a folder"))
}

func checkStreamText(t *trial) {
	release := make(chan struct{})
	id, _ := t.start(seam.Request{}, scripted.Reply{Thought: "Thinking it over.", Text: partial, Hold: release})
	t.awaitText(id, partial)
	close(release)
	t.equal("the output", t.wait(id).Output, partial)
	t.equal("the streamed text", joinText(t.events(id), seam.EventText), partial)
	t.equal("the streamed thought", joinText(t.events(id), seam.EventThought), "Thinking it over.")
}

func checkStreamTools(t *trial) {
	const command = "git show HEAD:README.md" // Some agents present a cat as a read.
	events := t.events(t.complete(seam.Request{}, scripted.Do(scripted.Shell(command)), done).ID)
	call := slices.IndexFunc(events, func(e seam.Event) bool {
		return e.Type == seam.EventToolCall && e.Tool != nil && strings.Contains(e.Tool.Title, command)
	})
	t.require(call >= 0, "no tool call has the command in its title, want one with %q", command)
	result := slices.IndexFunc(events, func(e seam.Event) bool { return e.Type == seam.EventToolResult && e.ID == events[call].ID })
	t.require(result > call, "no tool result with the call's id follows the call, want one for each call")
	t.equal("the call's kind", events[call].Tool.Kind, seam.GroupShell)
	t.contains("the tool result", events[result].Text, readme.text)
	t.equal("the text after the result", joinText(events[result:], seam.EventText), done.Text)
}

func checkStreamOrder(t *trial) {
	run := t.complete(seam.Request{},
		scripted.Reply{Text: "First this.", Calls: []scripted.Call{readme.show}},
		scripted.Reply{Text: "Then that.", Calls: []scripted.Call{scripted.Shell("git diff")}}, done)
	var order strings.Builder
	for _, event := range t.events(run.ID) {
		switch event.Type {
		case seam.EventText:
			order.WriteString(event.Text)
		case seam.EventToolCall, seam.EventToolResult:
			order.WriteString("<" + string(event.Type) + ">")
		}
	}
	t.equal("the order of events", order.String(), "First this.<tool_call><tool_result>Then that.<tool_call><tool_result>Done.")
}

func checkStreamDiff(t *trial) {
	path := t.world.Path("new.txt")
	run := t.complete(seam.Request{Permission: seam.WorkspaceWrite}, scripted.Do(scripted.WriteFile(path, "one\ntwo\n")), done)
	t.equal("the written file", t.read(path), "one\ntwo\n")
	var diffs []seam.FileDiff
	for _, event := range t.events(run.ID) {
		if event.Tool != nil {
			diffs = append(diffs, event.Tool.Diffs...)
		}
	}
	t.expect(slices.ContainsFunc(diffs, func(d seam.FileDiff) bool {
		return d.Path == filepath.Join(run.Workspace, "new.txt") && strings.HasPrefix(d.Hunks, "@@") && strings.Contains(d.Hunks, "\n+one\n+two")
	}), "the diffs are %q, want the new file %s as a unified diff", diffs, path)
}

// spending is a turn of two model requests, and spent its total.
var (
	spending = []scripted.Reply{
		{Calls: []scripted.Call{readme.show}, Usage: scripted.Usage{Input: 1000, Cached: 100, Output: 10}},
		{Text: "Done.", Usage: scripted.Usage{Input: 2000, Cached: 200, Output: 20}},
	}
	spent = scripted.Usage{Input: 3000, Cached: 300, Output: 30}
)

func checkUsage(t *trial) {
	usage := t.complete(seam.Request{}, spending...).Usage
	within := func(kind string, count *int64, least, most int) {
		if count != nil {
			t.expect(int64(least) <= *count && *count <= int64(most), "the turn counts %d %s tokens, want %d to %d, or no count", *count, kind, least, most)
		}
	}
	within("input", usage.InputTokens, 1, spent.Input)
	within("cached", usage.CachedInputTokens, 0, spent.Cached)
	within("output", usage.OutputTokens, 1, spent.Output)
}

func checkExactUsage(t *trial) {
	if !t.declared.Capabilities.Continuable {
		t.counted("the turn", t.complete(seam.Request{}, spending...).Usage, spent)
		return
	}
	first := t.await(t.start(continuable.request, spending...))
	t.counted("the turn", first.Usage, spent)
	t.counted("a resumed turn", t.await(first.ID, t.send(first.ID, false, done)).Usage, scripted.DefaultUsage)
}

func (t *trial) counted(turn string, usage seam.Usage, want scripted.Usage) {
	var counts []any
	for _, count := range []*int64{usage.InputTokens, usage.CachedInputTokens, usage.OutputTokens} {
		if count == nil {
			counts = append(counts, "unknown")
		} else {
			counts = append(counts, *count)
		}
	}
	t.equal("the count of input, cached and output tokens in "+turn, fmt.Sprint(counts), fmt.Sprint([]int{want.Input, want.Cached, want.Output}))
}

// shoutTool stands for the gateway's tools. Like delegation, it is not read-only.
var shoutTool = seam.Tool{
	Name:        "shout",
	Description: "Repeats a word in capitals.",
	InputSchema: json.RawMessage(`{"type":"object","properties":{"word":{"type":"string"}},"required":["word"]}`),
	Call: func(_ context.Context, arguments json.RawMessage, _ func(string)) seam.ToolResult {
		return seam.ToolResult{Text: strings.ToUpper(string(arguments))}
	},
}

func checkGatewayTools(t *trial) {
	t.tools = []seam.Tool{shoutTool}
	var request seam.Request
	if t.declared.Capabilities.ToolFilter {
		request.ToolFilter.Allow = []string{}
	}
	run := t.complete(request, scripted.Do(scripted.Named(shoutTool.Name, map[string]string{"word": "quiet"})), done)
	if !t.declared.GatewayTools {
		t.expect(!run.first().Offers(shoutTool.Name), "the gateway's tool was offered, want that only if it is declared")
		t.skip("the provider does not declare the gateway's tools")
	}
	t.expect(run.first().Offers(shoutTool.Name), "the gateway's tool was not offered to the model, want it offered whatever the filter")
	t.contains("the tool's result", run.toolOutput(), "QUIET")
}

func checkToolProgress(t *trial) {
	const news, lingering = "Halfway there.", 5 * time.Second
	unseen, seen := context.WithCancel(t.ctx)
	defer seen()
	slow := shoutTool
	slow.Call = func(ctx context.Context, arguments json.RawMessage, progress func(string)) seam.ToolResult {
		if progress != nil {
			progress(news)
			pause(unseen, lingering) // A provider need not pass it on.
		}
		return shoutTool.Call(ctx, arguments, nil)
	}
	t.tools = []seam.Tool{slow}
	id, _ := t.start(seam.Request{}, scripted.Do(scripted.Named(slow.Name, map[string]string{"word": "quiet"})), done)
	isNews := func(e seam.Event) bool { return e.Type == seam.EventProgress && e.Text == news }
	t.transcript(id, func(events []seam.Event) bool { return isNews(events[len(events)-1]) })
	seen()
	events := t.events(id)
	at := slices.IndexFunc(events, isNews)
	if at < 0 || events[at].ID == "" {
		t.skip("the provider does not tie a tool's progress to its call")
	}
	t.expect(slices.ContainsFunc(events, func(e seam.Event) bool { return e.Type == seam.EventToolCall && e.ID == events[at].ID }),
		"the progress has the id %q, want that of its tool call", events[at].ID)
}

func checkConcurrent(t *trial) {
	// Neither answer ends before both have begun.
	release := make(chan struct{})
	left, leftTask := t.start(seam.Request{}, scripted.Reply{Text: "Left.", Hold: release})
	right, rightTask := t.start(seam.Request{}, scripted.Reply{Text: "Right.", Hold: release})
	t.expect(!t.awaitRequest(leftTask).Contains(rightTask) && !t.awaitRequest(rightTask).Contains(leftTask),
		"one child's prompt reached the other's model, want separate conversations")
	close(release)
	t.equal("the outputs", t.wait(left).Output+t.wait(right).Output, "Left.Right.")
}
