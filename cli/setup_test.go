package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/adapter/runtimes"
	"github.com/dsh-gateway/dsh-gateway/internal/app/display"
	"github.com/dsh-gateway/dsh-gateway/internal/sim/scratch"
	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/tier"
)

func (w *world) contentOf(path string) string {
	w.t.Helper()
	data, err := os.ReadFile(path)
	w.must(err)
	return string(data)
}

func TestAfterSetupRealHostsDelegateToEachOther(t *testing.T) {
	// This is above both the default --wait-limit and the minute that some hosts allow.
	const longChild = 62 * time.Second
	release := make(chan struct{})
	w := newWorld(t, cues{"Think, Codex.": sayAfter(release, "Heron."), "Think, Claude.": sayAfter(release, "Egret.")})
	w.on("Ask Codex.", relay(w.delegate("subagent_codex", "Think, Codex.")))
	w.on("Ask Claude.", relay(w.delegate("subagent_claude_code", "Think, Claude.")))

	// Both hosts go on without a server that starts slowly, as any may on a loaded machine.
	w.Env = append(w.Env, "MCP_CONNECT_TIMEOUT_MS=120000")
	loginSettings := []string{
		"AZURE_TENANT_ID=mine", "VERTEX_REGION_CLAUDE_4_5_SONNET=europe-west1", "API_TIMEOUT_MS=600000", "CLAUDE_CODE_ENABLE_PROXY_AUTH_HELPER=0",
		"CODEX_CA_CERTIFICATE=", "DBUS_SESSION_BUS_ADDRESS=unix:path=" + filepath.Join(w.Dir, "bus"),
	}
	w.Env = append(w.Env, loginSettings...)
	codexConfig := "# Mine, café\nmcp_optional_startup_grace_ms = 120000\n" + w.contentOf(w.CodexConfig) + "\n[mcp_servers.docs] # Off for now\ncommand = 'docs'\nenabled = false\n"
	claudeState := filepath.Join(w.Home, ".claude.json")
	before := map[string]string{
		w.CodexConfig: strings.ReplaceAll(codexConfig, "\n", "\r\n"),
		filepath.Join(w.Home, ".claude", "settings.json"): "{\n\t\"permissions\": {\"deny\": [\"WebFetch\"]}\n}\n",
		claudeState: `{"mcpServers": {"docs": {"type": "stdio", "command": "true", "args": []}}, "mine": "café"}`,
	}
	for path, text := range before {
		w.must(w.WriteFile(path, text))
	}
	unchanged := func(when string) {
		for path, text := range before {
			equal(w, path+" "+when, w.contentOf(path), text)
		}
	}
	w.contains(w.run("setup", "--dry-run"), "claude-code: would add mcpServers.gateway", "codex: would add mcp_servers.gateway", w.gateway())
	unchanged("after a dry run")
	w.contains(w.run("setup"), "added permissions.allow.mcp__gateway", "config.toml starts and answers", ".claude.json starts and answers", "as tested")
	equal(w, "changes of a second setup", strings.Contains(w.run("setup", "--dry-run"), "would add"), false)
	equal(w, "model requests of setup", len(w.Model.Requests()), 0)

	claude := w.launch(w.Command(w.ctx, "claude", "-p", "--permission-mode", "dontAsk", "Ask Codex."))
	codex := w.launch(w.Command(w.ctx, "codex", "exec", "Ask Claude."))
	equal(w, "the dialect of Claude Code's child", w.asked("Think, Codex.").Dialect, scripted.Responses)
	equal(w, "the dialect of Codex's child", w.asked("Think, Claude.").Dialect, scripted.Messages)
	live, err := w.Processes()
	w.must(err)
	behindCodex := live[slices.IndexFunc(live, func(p scratch.Process) bool { return strings.Contains(p.Command, "sidecar.mjs") })]
	w.contains(w.contentOf(fmt.Sprintf("/proc/%d/environ", behindCodex.PID)), loginSettings...)
	if tier.IsAll() {
		time.Sleep(longChild) // The passing of this time is what is tested.
	}
	close(release)
	// Each host makes one call, so a "still running" would be its answer.
	w.contains(claude.exits(0), "Heron.")
	w.contains(codex.exits(0), "Egret.")
	w.nothingRuns()

	w.run("setup", "--remove")
	delete(before, claudeState) // Claude Code itself writes there.
	unchanged("after --remove")
	state := decode[struct {
		MCPServers map[string]struct{ Command string }
		Mine       string
	}](w, w.contentOf(claudeState))
	equal(w, "Claude Code's servers", len(state.MCPServers), 1)
	equal(w, "Claude Code's other settings", state.Mine+" "+state.MCPServers["docs"].Command, "café true")
}

func TestSetupChangesNothingIfOneFileIsAtFault(t *testing.T) {
	w := newWorld(t, nil)
	w.configure(without("dsh", "claude-code"))
	zed, codexConfig := filepath.Join(w.Home, ".config", "zed", "settings.json"), w.contentOf(w.CodexConfig)
	w.must(w.WriteFile(zed, "// Zed\n{\n  \"theme\" \"One\",\n}\n"))
	refused := w.spawn("setup")
	refused.exits(exitUsage)
	w.contains(refused.stderr.String(), zed+":3: ")
	equal(w, "Codex's settings", w.contentOf(w.CodexConfig), codexConfig)

	w.must(w.WriteFile(zed, "// Zed\n{\n  \"theme\": \"One\",\n}\n"))
	// There is no Codex yet, and this npm takes the pinned one from where it is.
	fresh := filepath.Join(w.Dir, "new runtimes")
	w.must(os.Remove(filepath.Join(w.Bin, "codex")))
	w.replaceProgram("npm", display.ShellWords("/bin/ln", "-s", filepath.Join(runtimes.Codex.Dir(w.Runtimes), "node_modules")))
	w.Env = append(w.Env, "PATH="+w.Bin, runtimes.RootVariable+"="+fresh)
	report := decode[setupReport](w, w.run("setup", "zed", "--json"))
	equal(w, "Codex is installed", runtimes.Codex.Installed(fresh), true)
	equal(w, "Zed's agents", len(report.Changes), 1)
	w.contains(report.Hosts[0].Checks[0].Detail, "starts and answers")

	// The program has moved since.
	w.must(w.WriteFile(zed, strings.ReplaceAll(w.contentOf(zed), w.Bin, "/gone")))
	w.configure(without("dsh", "claude-code", "opencode", "gemini", "codex-acp", "claude-agent-acp"))
	found := decode[health](w, w.spawn("doctor", "--json").exits(exitFailed))
	w.contains(findings(found.Hosts)["zed codex (gateway)"], "problem", "/gone/dsh-gateway", "dsh-gateway setup zed")
	w.contains(findings(found.Hosts)["codex gateway"], "absent", "dsh-gateway setup codex")
}

func TestDoctorNamesWhatCodexWouldWithholdSinceSetup(t *testing.T) {
	w := newWorld(t, nil)
	w.configure(without("codex", "claude-code", "dsh", "spawn", "fork", "opencode", "gemini", "codex-acp", "claude-agent-acp"))
	w.run("setup", "codex")
	entry := func() string { return findings(decode[health](w, w.run("doctor", "--json")).Hosts)["codex gateway"] }
	w.Env = append(w.Env, "VERTEX_REGION_CLAUDE_4_5_SONNET=europe-west1")
	w.contains(entry(), "warning: ", "VERTEX_REGION_CLAUDE_4_5_SONNET", "dsh-gateway setup codex")
	w.run("setup", "codex")
	w.contains(entry(), "ok: ")
}

func TestEntriesFindTheNodeOfAVersionManager(t *testing.T) {
	w := newWorld(t, nil)
	w.configure(without("codex", "dsh"))
	// This manager has a link for each shell, and its shim needs a variable that Codex withholds.
	node, err := os.Readlink(filepath.Join(w.Bin, "node"))
	w.must(err)
	managed, thisShell := filepath.Join(w.Home, "node versions", "bin"), filepath.Join(w.Dir, "shell-1")
	w.replaceProgram("node", `: "${MANAGER_ROOT:?is not set}"; exec `+display.ShellWords(node)+` "$@"`)
	w.must(errors.Join(os.MkdirAll(managed, 0o700), os.Rename(filepath.Join(w.Bin, "node"), filepath.Join(managed, "node")), os.Symlink(managed, thisShell)))
	w.Env = append(w.Env, "MANAGER_ROOT=here", "PATH="+thisShell+":"+environ.Get(w.Env, "PATH"))

	found := findings(decode[setupReport](w, w.spawn("setup", "zed", "codex", "--json").exits(exitFailed)).Hosts)
	w.contains(found["zed claude-code (gateway)"], "ok: ")
	w.contains(found["codex gateway"], "problem: claude-code works in this shell, but not as codex starts", "MANAGER_ROOT")

	w.must(os.Remove(thisShell))
	entry := decode[map[string]map[string]struct {
		Command string
		Args    []string
		Env     map[string]string
	}](w, w.contentOf(filepath.Join(w.Home, ".config", "zed", "settings.json")))["agent_servers"]["claude-code (gateway)"]
	door := w.Command(w.ctx, entry.Command, entry.Args...)
	door.Env = append(door.Env, "PATH=/nowhere")
	for name, value := range entry.Env {
		door.Env = append(door.Env, name+"="+value)
	}
	editor, err := door.StdinPipe()
	w.must(err)
	started := w.launch(door)
	_, err = fmt.Fprint(editor, `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":1}}`+"\n"+
		`{"jsonrpc":"2.0","id":2,"method":"session/new","params":{"cwd":"`+w.Workspace+`","mcpServers":[]}}`+"\n")
	w.must(err)
	w.until("an answer", func() bool {
		return strings.Contains(started.stdout.String(), `"id":2`) || started.stderr.String() != ""
	})
	w.must(editor.Close())
	w.contains(started.exits(0), `"sessionId"`)
}
