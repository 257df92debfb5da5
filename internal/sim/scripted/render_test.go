package scripted

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestCallsFitTheOfferedTools(t *testing.T) {
	r := &Request{Tools: []Tool{
		{Name: "todo_write"},
		{Name: "Run_Command", Parameters: json.RawMessage(`{"properties":{"cmd":{},"why":{},"timeout":{}},"required":["cmd","why"]}`)},
		{Name: "create_file", Parameters: json.RawMessage(`{"properties":{"path":{},"content":{}}}`)},
		{Name: "editor_lookup"},
	}}
	for want, call := range map[string]Call{
		`Run_Command {"cmd":"ls","why":"Do the work"}`: Shell("ls"),
		`create_file {"content":"x\n","path":"/f"}`:    WriteFile("/f", "x\n"),
		`read_image {"file_path":"/p"}`:                ViewImage("/p"),
		`editor_lookup {}`:                             Named("lookup", nil),
	} {
		if name, arguments := r.render(call, dshTools); name+" "+encode(arguments) != want {
			t.Errorf("got %s %s, want %s", name, encode(arguments), want)
		}
	}
}

func TestOffersKnowsServerPrefixes(t *testing.T) {
	for name, want := range map[string]bool{
		"write": true, "mcp__s__write": true, "mcp_dsh-gateway_write": true, "dsh-gateway_write": true, "todo_write": false, "rewrite": false,
	} {
		if got := (&Request{Tools: []Tool{{Name: name}}}).Offers("write"); got != want {
			t.Errorf("with %s on offer, Offers = %v", name, got)
		}
	}
}

func TestSideRequestsNeverReachTheScript(t *testing.T) {
	const tools = `"tools":[{"function":{"name":"bash"}}],`
	for body, aside := range map[string]bool{
		`"messages":[{"role":"system","content":"You are a title generator."}]`:                        true,
		tools + `"messages":[{"role":"user","content":"Your task is to generate a very short title"}]`: true,
		tools + `"messages":[{"role":"system","content":"Write a title for each commit."}]`:            false,
		`"messages":[{"role":"user","content":"Write a title for my book."}]`:                          false,
	} {
		server := serve(t, Steps(Say("§")))
		_, _, text := post(t.Context(), server, Chat, "{"+body+"}")
		if strings.Contains(text, "§") == aside || (len(server.Requests()) == 0) != aside {
			t.Errorf("%s: %d requests are listed, and the reply is %s", body, len(server.Requests()), text)
		}
	}
}

func TestAStrangersShell(t *testing.T) {
	r := &Request{Tools: []Tool{usual("Monitor", "command"), usual("run_tests", "pattern"), usual("exec_line", "cmd"), usual("poke", "line")}}
	for named, want := range map[string]string{
		"": `exec_line {"cmd":"ls"}`, "poke": `poke {"line":"ls"}`, "hidden": `hidden {"command":"ls"}`,
	} {
		if name, arguments := r.render(Do(Shell("ls")).WithShell(named).Calls[0], dshTools); name+" "+encode(arguments) != want {
			t.Errorf("with the shell %q, got %s %s, want %s", named, name, encode(arguments), want)
		}
	}
}
