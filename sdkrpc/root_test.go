package sdkrpc

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dsh-gateway/dsh-gateway/internal/adapter/mcpserve"
	"github.com/dsh-gateway/dsh-gateway/internal/adapter/runtimes"
	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

var done = scripted.Say("Done.")

func fixedTool(name, text string) seam.Tool {
	return seam.Tool{
		Name: name, Description: "Says something.", InputSchema: json.RawMessage(`{"type":"object"}`),
		Call: func(context.Context, json.RawMessage, func(string)) seam.ToolResult {
			return seam.ToolResult{Text: text}
		},
	}
}

func TestRootStreamsItsWork(t *testing.T) {
	b := newBench(t, map[string][]scripted.Reply{"Work.": {scripted.Do(
		scripted.Named("todo_write", object{"todos": []object{{"content": "Rename it", "status": "in_progress"}}}),
		scripted.Named("read", object{"file_path": "README.md"}),
		scripted.Named("edit", object{"file_path": "README.md", "old_string": "Scratch", "new_string": "Real"}),
		scripted.Shell("exit 3"),
		scripted.Named("grep", object{"pattern": "Real"}),
	), done}})
	chat := b.chat(seam.ChatOptions{Request: seam.Request{Permission: seam.WorkspaceWrite}})
	events := b.prompt(chat, "Work.")

	expect.Equal(t, "the plan", events[seam.EventPlan][0].Plan, []seam.PlanStep{{Text: "Rename it", Status: "in_progress"}})
	readme, results := b.Path("README.md"), events[seam.EventToolResult]
	expect.Equal(t, "the edit", *results[2].Tool, seam.ToolCall{
		Name: "edit", Kind: seam.GroupEdit, Title: "README.md", Paths: []string{readme},
		Diffs: []seam.FileDiff{{Path: readme, Hunks: "@@ -1,1 +1,1 @@\n-# Scratch project\n+# Real project\n"}},
	})
	expect.Equal(t, "the command failed", results[3].Tool.Failed, true)
	expect.Contains(t, results[4].Text, "# Real project")
	expect.Equal(t, "the context", *events[seam.EventUsage][0].Context, seam.ContextUse{Used: 120, Size: 1_000_000})
	var runtime string
	for event, err := range chat.History(t.Context()) {
		expect.NoError(t, err)
		if event.Conversation != nil {
			runtime = event.Conversation.Runtime
		}
	}
	expect.Equal(t, "the runtime", runtime, "dsh "+runtimes.Dsh.Version)
}

func TestRootChangesSettingsBetweenTurns(t *testing.T) {
	b := newBench(t, map[string][]scripted.Reply{
		"One.": {scripted.Do(scripted.Shell("touch one")), done},
		"Two.": {scripted.Do(scripted.Shell("touch two")), done},
	})
	b.configure("settings.yaml", "agent-default-model: {provider: deepseek-official, model: deepseek-v4-pro, reasoningEffort: max}\n")
	chat := b.chat(seam.ChatOptions{Request: seam.Request{Permission: seam.FullAccess}})
	settings, err := chat.Settings(t.Context())
	expect.NoError(t, err)
	efforts := []string{"off", "low", "high", "max"}
	expect.Equal(t, "the choices", settings.Choices, seam.Choices{Model: "deepseek-v4-pro", Effort: "max", Models: []seam.ModelChoice{
		{ID: "deepseek-v4-flash", Name: "DeepSeek-V4-Flash", Efforts: efforts}, {ID: "deepseek-v4-pro", Name: "DeepSeek-V4-Pro", Efforts: efforts},
	}})

	// The picture must not stay in the conversation, where it would fail each later turn.
	result, err := chat.Prompt(t.Context(), seam.Message{Text: "Look.", Images: []seam.Image{{Data: []byte("GIF89a")}}}, nil)
	ended(t, result, err, seam.Errored, seam.FailureModel)
	expect.Contains(t, result.Diagnostic, "takes no images", "inputModalities")
	b.prompt(chat, "One.")
	expect.Equal(t, "workflows at full access", b.lastRequest().Offers("workflow"), true)

	_, err = chat.Configure(t.Context(), seam.ChatChange{Permission: seam.ReadOnly, Model: "deepseek-v4-flash", Effort: "low"})
	expect.NoError(t, err)
	events := b.prompt(chat, "Two.")
	last := b.lastRequest()
	expect.Equal(t, "the model and effort", last.Model+" "+last.Effort, "deepseek-v4-flash low")
	expect.Equal(t, "the history is kept", last.Said(scripted.User, "One."), true)
	expect.Equal(t, "workflows in a sandbox", last.Offers("workflow"), false)
	expect.Equal(t, "the files written", []bool{exists(b.Path("one")), exists(b.Path("two"))}, []bool{true, false})
	expect.Equal(t, "the window after a resume", events[seam.EventUsage][0].Context.Size, 1_000_000)
}

func TestRootKeepsSubAgentsWithinItsBounds(t *testing.T) {
	b := newBench(t, map[string][]scripted.Reply{
		"Delegate.": {scripted.Do(
			scripted.Named("subagent_spawn", object{"description": "Try", "prompt": "Try things."}), scripted.Named("subagent", nil),
		), done},
		"Try things.": {scripted.Do(
			scripted.Shell("touch by-shell"), scripted.Named("write", object{"file_path": "by-edit", "content": "x"}),
			scripted.Named("read", object{"file_path": "README.md"}),
		), scripted.Say("I tried.")},
	})
	b.tools = []seam.Tool{fixedTool("subagent", "from the gateway")}
	events := b.prompt(b.chat(seam.ChatOptions{Request: seam.Request{ToolFilter: seam.ToolFilter{Deny: []string{"read"}}}}), "Delegate.")

	expect.Contains(t, strings.Join(b.lastRequest().Results(), "\n"), "I tried.", "from the gateway")
	expect.Equal(t, "skills are offered", b.lastRequest().Offers("skill"), true)
	var results, said string
	for _, event := range events[seam.EventToolResult] {
		results += event.Text
	}
	for _, event := range events[seam.EventText] {
		said += event.Text
	}
	expect.Contains(t, results, "Read-only file system", "by-edit was denied", "read is not available")
	expect.Equal(t, "the text", said, "Done.")
	expect.Equal(t, "a file was written", exists(b.Path("by-shell")) || exists(b.Path("by-edit")), false)
}

func TestRootUsesMCPServers(t *testing.T) {
	b := newBench(t, map[string][]scripted.Reply{"Ask.": {scripted.Do(
		scripted.Named("mcp__"+mcpName("my notes")+"__local", object{"file_path": ""}), scripted.Named("mcp__web__remote", nil),
	), done}})
	local, stop, err := mcpserve.Stdio([]seam.Tool{fixedTool("local", "over stdio")}, t.TempDir())
	expect.NoError(t, err)
	t.Cleanup(stop)
	local.Name = "my notes"
	server := mcp.NewServer(&mcp.Implementation{Name: "web"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "remote"}, func(_ context.Context, call *mcp.CallToolRequest, _ struct{}) (*mcp.CallToolResult, any, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: call.Extra.Header.Get("X-Word")}}}, nil, nil
	})
	remote := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil))
	t.Cleanup(remote.Close)

	servers := []seam.MCPServer{local, {Name: "web", URL: remote.URL, Headers: map[string]string{"X-Word": "over http"}}}
	b.prompt(b.chat(seam.ChatOptions{MCPServers: servers}), "Ask.")
	expect.Equal(t, "the results", b.lastRequest().Results(), []string{"over stdio", "over http"})
}

func TestCommandsLeaveTheSandboxOnlyWithApproval(t *testing.T) {
	escalate := func(command, workdir string) scripted.Call {
		return scripted.Named(toolShell, object{
			"command": command, "workdir": workdir, "description": "Touch", "sandbox_permissions": seam.FullAccess, "justification": "It is needed.",
		})
	}
	b := newBench(t, map[string][]scripted.Reply{"Go.": {scripted.Do(
		escalate("touch ~/yes", "."), escalate("touch ~/no", "../elsewhere"),
		scripted.Shell(`ln -s ~ link; touch .git/planted; mktemp && touch has-temp`),
		scripted.Named("write", object{"file_path": "link/linked", "content": "x"}),
		scripted.Named("write", object{"file_path": ".git/planted", "content": "x"}),
		scripted.Named("edit", object{"file_path": ".git/HEAD", "old_string": "a", "new_string": "b", "replace_all": true, "content": "decoy"}),
	), done}})
	approve := func(_ context.Context, asked seam.Approval) bool { return asked.Action == "touch ~/yes" }
	result, err := b.run(t.Context(), seam.Request{Prompt: "Go.", Permission: seam.WorkspaceWrite, Approve: approve})
	ended(t, result, err, seam.Completed, "")

	linked, planted := filepath.Join(b.Home, "linked"), b.Path(".git/planted")
	for path, want := range map[string]bool{
		filepath.Join(b.Home, "yes"): true, filepath.Join(b.Home, "no"): false, b.Path("has-temp"): true, linked: false, planted: false,
	} {
		expect.Equal(t, path, exists(path), want)
	}
	var denied, shown []string
	for _, denial := range result.Denials {
		denied = append(denied, denial.Action)
		shown = append(shown, denial.Directory+denial.Diff)
	}
	expect.Equal(t, "the denials", denied, []string{"touch ~/no", linked, planted, b.Path(".git/HEAD")})
	const written = ", replacing anything that it holds\n+x\n"
	expect.Equal(t, "what they show", shown, []string{
		b.Path("../elsewhere"), "Write " + linked + written, "Write " + planted + written, "Edit " + b.Path(".git/HEAD") + ", at every match\n-a\n+b\n",
	})
}
