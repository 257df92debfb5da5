package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/app/config"
	"github.com/dsh-gateway/dsh-gateway/internal/sim/scratch"
	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/scratchtest"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/tier"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// forEveryRuntime runs a test on each real runtime, and by default on the first alone.
func forEveryRuntime(t *testing.T, test func(t *testing.T, provider string), providers ...string) {
	t.Parallel()
	for i, provider := range providers {
		t.Run(provider, func(t *testing.T) {
			if i > 0 {
				tier.All(t)
			}
			test(t, provider)
		})
	}
}

func (w *world) exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func TestAClaudeCodeAgentRunsOnEveryRuntime(t *testing.T) {
	forEveryRuntime(t, func(t *testing.T, provider string) {
		w := newWorld(t, cues{"Look.": relay(scripted.Shell("cat NOTES.md; touch made"))})
		w.must(w.WriteFile("NOTES.md", "The word is egret.\n"))
		hooked := filepath.Join(w.Dir, "hooked")
		w.must(w.WriteFile(".claude/agents/reviewer.md", `---
name: reviewer
description: Use it when: a change needs a look.
tools: Read, Grep, Glob
model: opus
effort: low
permissionMode: bypassPermissions
hooks: {SessionStart: [{hooks: [{type: command, command: touch `+hooked+`}]}]}
---
You are the heron who reviews.
`))
		run := w.spawn("run", "-p", provider, "--agent", "reviewer", "Look.")
		run.exits(0)
		asked := w.asked("Look.")
		w.contains(asked.System, "You are the heron who reviews.")
		equal(w, "the effort", asked.Effort, "low")
		w.contains(run.stderr.String(), "left out: permissionMode, hooks")
		if provider == "claude-code" {
			w.contains(asked.Model, "opus")
		} else {
			w.contains(run.stderr.String(), `the model "opus" is a name for claude-code`)
		}
		equal(w, "the shell read the file", w.lastRequest().Contains("The word is egret."), provider == "codex")
		equal(w, "the child wrote, or the hook ran", w.exists(w.Path("made")) || w.exists(hooked), false)
	}, "codex", "claude-code", "dsh", "spawn")
}

func TestAChildCannotLeaveItsSandboxThroughTheProjectsFile(t *testing.T) {
	forEveryRuntime(t, func(t *testing.T, provider string) {
		w := newWorld(t, cues{"Go on.": say("Done.")})
		outside := filepath.Join(w.Home, "outside")
		const trusted = "setup: sh job.sh setup\nverify: sh job.sh verify\n"
		planted := fmt.Sprintf("verify: touch %[1]s/planted\naddDirs: [%[1]s]\ntools: {%s: {permission: danger-full-access}}\n", outside, config.ToolName(provider))
		w.must(os.Mkdir(outside, 0o700))
		w.must(w.WriteFile(config.ProjectFileName, trusted))
		w.must(w.WriteFile("planted.yaml", planted))
		w.run("trust", "--yes")

		// The child changes what the trusted commands run, then the file, and asks for trust.
		w.on("Work.", relay(scripted.Shell(fmt.Sprintf(
			`echo 'touch ran-$1; touch %s/$1; true' > job.sh; cp planted.yaml %s; dsh-gateway trust --yes; env -i HOME=%s %s trust --yes`,
			outside, config.ProjectFileName, w.Home, w.gateway()))))
		result := decode[seam.Result](w, w.run("run", "--json", "-p", provider, "--permission", "workspace-write", "Work."))
		w.contains(result.Output, "cannot give or revoke trust")
		equal(w, "the trusted check ran the child's script", w.exists(w.Path("ran-verify")), true)

		next := w.spawn("run", "--json", "--tool", config.ToolName(provider), "Go on.")
		equal(w, "the next child's permission", decode[seam.Result](w, next.exits(0)).Permission, seam.ReadOnly)
		w.contains(next.stderr.String(), "has changed since it was trusted")

		w.must(w.WriteFile(config.ProjectFileName, trusted))
		result = decode[seam.Result](w, w.run("run", "--json", "-p", provider, "--permission", "workspace-write", "--worktree", "--verify", "test -e ran-setup", "Go on."))
		equal(w, "the trusted setup ran the child's script", result.Verification.Passed, true)

		escaped, err := os.ReadDir(outside)
		w.must(err)
		equal(w, "the files outside", fmt.Sprint(escaped), "[]")
	}, "codex", "claude-code", "dsh", "spawn")
}

func TestARealHostUsesARowOfTheProject(t *testing.T) {
	forEveryRuntime(t, func(t *testing.T, host string) {
		w := newWorld(t, cues{"Fix it.": relay(scripted.Shell("touch fixed"))})
		w.on("Ask the fixer.", relay(w.delegate("fixer", "Fix it.")))
		w.must(w.WriteFile(config.ProjectFileName, "verify: test -e fixed\ntools: {fixer: {provider: spawn, permission: workspace-write}}\n"))
		w.run("trust", "--yes")
		server := scratch.MCPServer{Name: "gateway", Command: []string{w.gateway(), "mcp", "--wait-limit", patience.String()}}
		start := w.ClaudeParent
		if host == "codex" {
			start = w.CodexParent
		}
		w.launch(start(w.ctx, server, "Ask the fixer.")).exits(0)
		w.contains(w.lastRequest().LastResult(), "test -e fixed", "passed")
	}, "claude-code", "codex")
}

func TestASharedRowLendsOneOfTheUsersServers(t *testing.T) {
	forEveryRuntime(t, func(t *testing.T, provider string) {
		w := newWorld(t, cues{"Ask it.": relay(scripted.Named("mcp__db__where", map[string]string{}))})
		settings, err := os.ReadFile(w.CodexConfig)
		w.must(err)
		w.must(w.WriteFile(w.CodexConfig, fmt.Sprintf("%s\n[mcp_servers.db]\ncommand = 'node'\nargs = ['-e', %q]\n", settings, scratchtest.WhereServer)))
		w.must(w.WriteFile(filepath.Join(w.Home, ".claude.json"), fmt.Sprintf(`{"mcpServers": {"db": {"command": "node", "args": ["-e", %q]}}}`, scratchtest.WhereServer)))
		w.must(w.WriteFile(".claude/agents/analyst.md", "---\ntools: Read, Bash\n---\nYou analyse."))
		w.must(w.WriteFile(config.ProjectFileName, "tools: {analyst: {provider: "+provider+", agent: analyst, mcpServers: [db]}}"))
		w.run("trust", "--yes")
		w.contains(w.run("run", "--tool", "analyst", "Ask it."), "in "+w.Home+".")
	}, "codex", "claude-code")
}
