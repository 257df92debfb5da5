package inprocess

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

func TestTools(t *testing.T) {
	cases := []struct {
		tool      string
		arguments any
		want      string
	}{
		{"read", object{"path": "src/a.go", "offset": 2, "limit": 1}, "2\ttwo\n[there is more; read on with offset 3]"},
		{"read", object{"path": "windows.txt"}, "1\tone\n2\ttwo\n"},
		{"read", object{"path": "src"}, "is a directory"},
		{"read", object{"path": "pipe"}, "not a regular file"},
		{"read", object{"path": "binary"}, "neither text nor a picture"},
		{"read", object{"path": "missing/file"}, "no such file"},
		{"read", object{"path": 7}, "do not fit"},
		{"read", []int{1}, "not one JSON object"},
		{"glob", object{"pattern": "*.go"}, "src/a.go\nsrc/deep/b.go\n"},
		{"glob", object{"pattern": "src/*.{go,js}"}, "src/a.go\n"},
		{"glob", object{"pattern": "[a"}, "malformed"},
		{"glob", object{"pattern": "*", "path": "missing"}, "no such file"},
		{"grep", object{"pattern": "(?i)TWO$"}, "src/a.go:2:two\nwindows.txt:2:two\n"},
		{"grep", object{"pattern": "one", "glob": "*.txt"}, "windows.txt:1:one\n"},
		{"grep", object{"pattern": "three", "path": "src/a.go"}, "src/a.go:3:three\n"},
		{"glob", object{"pattern": "../*.go", "path": "src/deep"}, "src/a.go\n"},
		{"glob", object{"pattern": "node_modules/*.go"}, "node_modules/c.go\n"},
		{"grep", object{"pattern": "two", "path": "binary"}, "is not text"},
		{"grep", object{"query": "two"}, "give a pattern"},
		{"write", object{"path": "~/file", "content": ""}, "not expanded"},
		{"bash", object{"command": strings.Repeat(":", maxCommand+1)}, "longer than 127 KiB"},
		{"bash", object{"command": "echo fits #" + strings.Repeat("-", maxCommand-11)}, "fits"},
		{"grep", object{"pattern": "("}, "missing closing )"},
		{"edit", object{"path": "src/a.go", "old_string": "t", "new_string": "T"}, "occurs 2 times"},
		{"edit", object{"path": "src/a.go", "old_string": "four", "new_string": ""}, "not in the file"},
		{"edit", object{"path": "src/a.go", "old_string": "one"}, "give both"},
		{"write", object{"path": "src/a.go"}, "give the content"},
		{"write", object{"path": "pipe", "content": ""}, "not a regular file"},
		{"edit", object{"path": "src/a.go", "old_string": "t", "new_string": "T", "replace_all": true}, "Saved"},
		{"edit", object{"path": "windows.txt", "old_string": "one\ntwo", "new_string": "1\n2"}, "Saved"},
		{"write", object{"path": "new/dir/file", "content": "made"}, "Saved"},
		{"bash", object{"command": "cat new/dir/file -; touch $TMPDIR/x && echo ' it'"}, "made it"},
		{"bash", object{"command": "exec >log 2>&1; sleep 1.5; echo late"}, "(no output)"},
		{"bash", object{"command": "seq 100000"}, "bytes are left out here"},
		{"bash", object{"command": "sleep 600", "timeout_seconds": 1}, "stopped after 1s"},
		{"bash", object{}, "give a command"},
	}
	var calls []scripted.Call
	for _, c := range cases {
		calls = append(calls, scripted.Named(c.tool, c.arguments))
	}
	r := newRig(t, Options{}, making(calls...))
	for name, content := range map[string]string{
		"src/a.go": "one\ntwo\nthree\n", "src/deep/b.go": "", "node_modules/c.go": "two\n", "windows.txt": "\ufeffone\r\ntwo\r\n", "binary": "two\n\x00",
	} {
		r.must(r.WriteFile(name, content))
	}
	r.must(syscall.Mkfifo(r.Path("pipe"), 0o600))
	r.run(seam.Request{Permission: seam.WorkspaceWrite})
	for i, result := range r.last().Results() {
		if cases[i].tool == "glob" && strings.HasSuffix(cases[i].want, "\n") {
			expect.Equal(t, "the list", result, cases[i].want)
		}
		expect.Contains(t, result, cases[i].want)
		expect.Equal(t, "whether the result is short", len(result) < maxOutput+200, true)
	}
	expect.Equal(t, "the number of results", len(r.last().Results()), len(cases))
	expect.Equal(t, "the files", read(r.Path("src/a.go"))+read(r.Path("windows.txt"))+read(r.Path("log")), "one\nTwo\nThree\n\ufeff1\r\n2\r\nlate\n")
}

func TestCallsOfOneResponseRunTogether(t *testing.T) {
	var both sync.WaitGroup
	both.Add(2)
	meet := seam.Tool{Name: "meet", InputSchema: json.RawMessage(`{"type":"object"}`),
		Call: func(_ context.Context, arguments json.RawMessage, _ func(string)) seam.ToolResult {
			both.Done()
			both.Wait()
			return seam.ToolResult{Text: string(arguments)}
		}}
	r := newRig(t, Options{}, making(scripted.Named("meet", object{"n": 1}), scripted.Named("meet", object{"n": 2})), meet)
	r.run(seam.Request{})
	expect.Equal(t, "the results", strings.Join(r.last().Results(), ""), `{"n":1}{"n":2}`)
}

func TestTheReviewerSeesOrdersAndCallsThatAct(t *testing.T) {
	delegate := seam.Tool{Name: "delegate", InputSchema: json.RawMessage(`{"type":"object"}`),
		Call: func(context.Context, json.RawMessage, func(string)) seam.ToolResult {
			return seam.ToolResult{Text: "It ran."}
		}}
	work := scripted.Steps(scripted.Do(scripted.ViewImage("README.md")), scripted.Do(scripted.Named("delegate", nil), scripted.WriteFile("new", "text\n")), scripted.Say("Done."))
	r := newRig(t, Options{ReviewerModel: "judge"}, func(request *scripted.Request) scripted.Reply {
		switch {
		case request.Model != "judge":
			return work(request)
		case request.Contains(`"tool":"write"`):
			return scripted.Say("<think>\nIt is an edit.\n</think>\n\n```json\n{\"risk\": \"low\"}\n```")
		}
		return scripted.Say(`{"risk":"high","reason":"It is rash."}`)
	}, delegate)
	result := r.run(seam.Request{Prompt: "Tidy up.", Permission: seam.WorkspaceWrite, AutoReview: true})
	requests := r.Model.Requests()
	expect.Equal(t, "the number of requests", len(requests), 5)
	expect.Contains(t, requests[2].Prompt(), "Tidy up.")
	expect.Equal(t, "whether the reviewer saw a tool's output", requests[2].Contains("Scratch project"), false)
	expect.Contains(t, r.last().Results()[1], "denied by auto review", "It is rash.")
	expect.Equal(t, "the file", read(r.Path("new")), "text\n")
	expect.Equal(t, "the input tokens", *result.Usage.InputTokens, int64(5*scripted.DefaultUsage.Input))
}

func TestOnlyAClearVerdictAllows(t *testing.T) {
	for _, answer := range []string{"", "null", "{}", "low", `{"risk":"none"}`, `{"risk":"medium","authorized":"yes"}`, `The call says {"risk":"low"}`, `{"risk":"low"} {"risk":"high"}`,
		`<think>{"risk":"low"}`, `It says </think>{"risk":"low"}`, `<think>It says </think>{"risk":"low"}</think>{"risk":"high"}`} {
		if objectionIn(answer) == "" {
			t.Errorf("%q allows the call", answer)
		}
	}
}

func TestAnEditorsServersOverHTTP(t *testing.T) {
	weather := mcp.NewServer(&mcp.Implementation{Name: "weather"}, nil)
	weather.AddTool(&mcp.Tool{Name: "to.day", InputSchema: object{"type": "object"}}, func(_ context.Context, call *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "Sunny in " + call.Extra.Header.Get("X-Town")}}}, nil
	})
	server := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return weather }, nil))
	defer server.Close()
	r := newRig(t, Options{}, making(scripted.Named("mcp__sky__to_day", nil)))
	chat, err := r.service.NewChat(t.Context(), "test", seam.ChatOptions{
		Request:    seam.Request{Provider: "spawn", Workspace: r.Workspace},
		MCPServers: []seam.MCPServer{{Name: "sky", URL: server.URL, Headers: map[string]string{"X-Town": "Bath"}}, {Name: "dud", Command: []string{"false"}}},
	})
	r.must(err)
	defer func() { r.must(chat.Close()) }()
	var notices string
	_, err = chat.Prompt(t.Context(), seam.Message{Text: "Work."}, func(event seam.Event) {
		if event.Type == seam.EventNotice {
			notices += event.Text
		}
	})
	r.must(err)
	expect.Equal(t, "the result", r.last().LastResult(), "Sunny in Bath")
	expect.Contains(t, notices, "dud did not start")
}
