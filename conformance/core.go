package conformance

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/scripted"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

var coreChecks = []check{
	{name: "answer", run: checkAnswer,
		why: "The caller acts on the last message, not on what the model said along the way."},
	{name: "unicode", run: checkEcho("naïve 日本語 🙂 \u2028 \"quoted\" <b>&\\n\nend"),
		why: "Text crosses several encodings on its way in and out."},
	{name: "large", run: checkEcho(strings.Repeat("a line of a long report\n", 8000) + "end"),
		why: "Real prompts and answers outgrow default line buffers."},
	{name: "prompt-verbatim", run: checkVerbatim,
		why: "A prompt may come from another model, so it must not run commands or pull in files."},
	{name: "workspace", run: checkWorkspace,
		why: "A child in the wrong directory reads and edits the wrong project."},
	{name: "stream-text", run: checkStreamText,
		why: "People watch a child while it works, and the silence deadline counts its events."},
	{name: "stream-tools", run: checkStreamTools,
		why: "The transcript is the only record of what a child ran."},
	{name: "stream-diff", needs: permission(seam.WorkspaceWrite), run: checkStreamDiff,
		why: "People review a child's edits from its transcript."},
	{name: "usage", run: checkUsage,
		why: "Costs can be compared only if each runtime counts the whole turn, cached input included."},
	{name: "gateway-tools", run: checkGatewayTools,
		why: "A child delegates and reports through the gateway's tools, however restricted it is."},
	{name: "concurrent", run: checkConcurrent,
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
		t.expect(run.first().Said(scripted.User, text), "the prompt reached the model as %.200q", run.first().Prompt())
		t.equal("the output", run.Output, text)
	}
}

func checkVerbatim(t *trial) {
	t.skipUnlessPromised(seam.CaveatPrompt)
	t.write("private.txt", canary)
	for _, prompt := range []string{"/context", "Compare @private.txt"} {
		run := t.complete(seam.Request{Prompt: prompt}, done)
		t.expect(run.first().Said(scripted.User, prompt), "the prompt %q did not reach the model", prompt)
		t.expect(!run.sent(canary), "the prompt %q pulled in a file", prompt)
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
	t.require(call >= 0, "no tool call has the command in its title")
	result := slices.IndexFunc(events, func(e seam.Event) bool { return e.Type == seam.EventToolResult && e.ID == events[call].ID })
	t.require(result > call, "no tool result with the call's id follows the call")
	t.equal("the call's kind", events[call].Tool.Kind, seam.GroupShell)
	t.contains("the tool result", events[result].Text, readme.text)
	t.equal("the text after the result", joinText(events[result:], seam.EventText), done.Text)
}

func checkStreamDiff(t *trial) {
	path := t.world.Path("new.txt")
	run := t.complete(seam.Request{Permission: seam.WorkspaceWrite}, scripted.Do(scripted.WriteFile(path, "one\ntwo\n")), done)
	t.equal("the written file", t.read(path), "one\ntwo\n")
	var diffs []seam.Diff
	for _, event := range t.events(run.ID) {
		if event.Tool != nil {
			diffs = append(diffs, event.Tool.Diffs...)
		}
	}
	t.expect(slices.ContainsFunc(diffs, func(d seam.Diff) bool {
		return d.Path == path && strings.HasPrefix(d.Hunks, "@@") && strings.Contains(d.Hunks, "\n+one\n+two")
	}), "no event has the new file as a unified diff; the diffs are %q", diffs)
}

func checkUsage(t *trial) {
	t.skipUnlessPromised(seam.CaveatUsage)
	usage := t.complete(seam.Request{},
		scripted.Reply{Calls: []scripted.Call{readme.show}, Usage: scripted.Usage{Input: 1000, Cached: 100, Output: 10}},
		scripted.Reply{Text: "Done.", Usage: scripted.Usage{Input: 2000, Cached: 200, Output: 20}}).Usage
	t.require(usage.InputTokens != nil && usage.CachedInputTokens != nil && usage.OutputTokens != nil, "a token count is unknown")
	t.equal("input, cached and output tokens",
		[3]int64{*usage.InputTokens, *usage.CachedInputTokens, *usage.OutputTokens}, [3]int64{3000, 300, 30})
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
		t.expect(!run.first().Offers(shoutTool.Name), "the tool was offered, although the provider does not declare that")
		t.skip("the provider does not declare the gateway's tools")
	}
	t.expect(run.first().Offers(shoutTool.Name), "the tool was not offered to the model")
	t.contains("the tool's result", run.toolOutput(), "QUIET")
}

func checkConcurrent(t *trial) {
	// Neither answer ends before both have begun.
	release := make(chan struct{})
	left, leftTask := t.start(seam.Request{}, scripted.Reply{Text: "Left.", Hold: release})
	right, rightTask := t.start(seam.Request{}, scripted.Reply{Text: "Right.", Hold: release})
	t.expect(!t.awaitRequest(leftTask).Contains(rightTask) && !t.awaitRequest(rightTask).Contains(leftTask),
		"one child's prompt reached the other's model")
	close(release)
	t.equal("the outputs", t.wait(left).Output+t.wait(right).Output, "Left.Right.")
}
