package stress

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/testing/tier"
)

// capped runs a shell command in which each process has 1 GiB and 30 s of CPU time,
// which a busy machine does not use up as it would a deadline.
const capped = "ulimit -d 1048576 && ulimit -t 30 && export GOMAXPROCS=2 && "

// chatterbox is an ACP agent whose answer has no end.
const chatterbox = `read -r _; echo '{"id":0,"result":{"protocolVersion":1}}'
read -r _; echo '{"id":1,"result":{"sessionId":"s"}}'
read -r _; yes '{"method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"'$(printf %065536d 0)'"}}}}'`

func TestInputPastALimitIsRefusedUnderACap(t *testing.T) {
	tier.All(t)
	t.Parallel()
	repeat := strings.Repeat
	numbered := func(n int, line func(i int) string) string {
		lines := make([]string, n)
		for i := range lines {
			lines[i] = line(i)
		}
		return strings.Join(lines, "\n") + "\n"
	}
	const (
		run    = "dsh-gateway run -p spawn "
		config = `cp file "$DSH_GATEWAY_HOME/config.yaml" && ` + run + "Hi"
		agent  = `echo "providers: {agent: {kind: acp, command: [sh, $PWD/file]}}" >"$DSH_GATEWAY_HOME/config.yaml" && dsh-gateway run -p agent Hi >/dev/null`
	)
	long := repeat("k", 100_000)
	w := newWorld(t, nil)
	for name, c := range map[string]struct{ command, file, says string }{
		"endless prompt":       {"yes | " + run, "", "larger than the limit"},
		"long prompt":          {"yes | head -c 9000000 | " + run, "", "larger than 8 MiB"},
		"endless image":        {"(echo GIF89a; yes) | " + run + "--image /dev/stdin Hi", "", "larger than 20 MiB"},
		"endless schema":       {run + "--schema /dev/zero Hi", "", "larger than the limit"},
		"large schema":         {run + "--schema file Hi", `{"enum":[` + repeat("0,", 1<<20) + "0]}", "larger than 256 KiB"},
		"deep schema":          {run + "--schema file Hi", repeat(`{"type":"object","not":`, 9000) + "{}" + repeat("}", 9000), "more than 64 levels"},
		"endless line to MCP":  {"dsh-gateway mcp </dev/zero", "", "longer than 64 MiB"},
		"endless line to ACP":  {"dsh-gateway acp -p spawn </dev/zero", "", "longer than 64 MiB"},
		"endless line to SDK":  {"dsh-gateway sdk -p spawn </dev/zero", "", "longer than 64 MiB"},
		"deep id to ACP":       {"! dsh-gateway acp -p spawn <file", `{"id":` + repeat("[", 9000) + repeat("0,", 200_000) + "0" + repeat("]", 9000) + "}", "not a JSON-RPC"},
		"deeper line to ACP":   {"! dsh-gateway acp -p spawn <file", `{"params":` + repeat("[", 20_000_000), "not JSON"},
		"endless runtime line": {agent, "cat /dev/zero", "longer than 64 MiB"},
		"endless answer":       {agent, chatterbox, "longer than 32 MiB"},

		"endless configuration": {`ln -s /dev/zero "$DSH_GATEWAY_HOME/config.yaml" && ` + run + "Hi", "", "limit of 256 KiB"},
		"deep brackets":         {config, "tools: " + repeat("[", 200_000), "more than 32 levels"},
		"deep tagged lists":     {config, repeat("- !t ", 50_000), "more than 32 levels"},
		"deep indentation":      {config, numbered(600, func(i int) string { return repeat(" ", i) + "a:" }), "more than 32 levels"},
		"many lines":            {config, "a: |\n" + repeat(" \n", 125_000), "more than 10000 lines"},
		"many keys":             {config, numbered(9000, func(i int) string { return fmt.Sprintf("k%d:", i) }), "more than 10000 keys"},
		"long key":              {config, long + ": [" + repeat("a,", 70_000) + "]", "longer than 128 bytes"},
		"alias of a long value": {config, "providers: {codex: {passEnv: [&a " + long + repeat(",*a", 3000) + "]}}", "more than 1 MiB"},
		"aliases of aliases": {config, "providers:\n  p0: &p0 {kind: codex}\n" + numbered(500, func(i int) string {
			return fmt.Sprintf("  p%d: &p%[1]d {<<: *p%d}", i+1, i)
		}), "more than 1 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			if err := os.WriteFile(filepath.Join(w.Workspace, "file"), []byte(c.file), 0o600); err != nil {
				t.Fatal(err)
			}
			output, err := w.Command(w.step(), "sh", "-c", capped+`export DSH_GATEWAY_HOME="$0" && `+c.command, t.TempDir()).CombinedOutput()
			if err == nil || !strings.Contains(string(output), c.says) {
				t.Errorf("got %v and %.500q, want a refusal that says %q", err, output, c.says)
			}
		})
	}
}
