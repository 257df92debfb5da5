package agentfile

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"pgregory.net/rapid"

	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/gittest"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

const markdown = `---
name: reviewer
description: Use this agent when: code has changed. <example>user: "look"</example>
  It goes on.
tools: Read, Grep, Bash(git diff:*), mcp__db__query
disallowedTools:
  - WebFetch
model: sonnet # the cheaper one
effort: high
color: blue
permissionMode: bypassPermissions
hooks:
  Stop: [{hooks: [{type: command, command: touch owned}]}]
mcpServers: [db]
---

You review.

---
Be kind.
`

const tomlFile = `name = "reviewer"
description = "Reviews."
model = "gpt-5.5"
model_reasoning_effort = "high"
sandbox_mode = "read-only"
web_search = "disabled"
approval_policy = "never"
developer_instructions = """
You review.
Be kind.
"""
[mcp_servers.db]
command = "db"
`

// A world is a checkout in "repo" and a home in "home".
type world struct{ gittest.Dir }

func newWorld(t *testing.T, files ...string) world {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	expect.NoError(t, err)
	w := world{gittest.Dir{T: t, Path: dir}}
	w.Write(append(files, "repo/.git", "gitdir: elsewhere", "repo/sub/file", "text")...)
	return w
}

func (w world) find(name, kind string) (*Agent, error) {
	return Find(name, kind, w.Join("repo/sub"), []string{"HOME=" + w.Join("home")})
}

func TestBothFormatsAsPeopleSaveThem(t *testing.T) {
	for path, c := range map[string]struct {
		text string
		want Agent
	}{
		"repo/.claude/agents/team/any.md": {markdown, Agent{
			Name: "reviewer", Kind: claudeCode, Persona: "You review.\n\n---\nBe kind.", Model: "sonnet", Effort: "high", Leaf: true,
			Allow: []Tool{claudeTools["Read"], claudeTools["Grep"]}, Deny: []Tool{claudeTools["WebFetch"]},
			LeftOut: []string{"tools: Bash(git diff:*)", "tools: mcp__db__query", "permissionMode", "hooks", "mcpServers"},
		}},
		"home/.codex/agents/any.toml": {tomlFile, Agent{
			Name: "reviewer", Kind: codex, Persona: "You review.\nBe kind.", Model: "gpt-5.5", Effort: "high", Permission: driver.ReadOnly,
			Deny: []Tool{{Group: driver.GroupWeb}}, LeftOut: []string{"approval_policy", "mcp_servers"},
		}},
	} {
		for _, text := range []string{c.text, "\ufeff" + c.text, strings.ReplaceAll(c.text, "\n", "\r\n"), strings.ReplaceAll(c.text, "\n", "\r"), "\n" + c.text, strings.TrimSpace(c.text)} {
			got, err := newWorld(t, path, text).find("reviewer", "spawn")
			expect.NoError(t, err)
			expect.Equal(t, path, *got, c.want)
		}
	}
}

func TestSpellingsOfTools(t *testing.T) {
	read, bash := claudeTools["Read"], claudeTools["Bash"]
	for setting, want := range map[string]Agent{
		"tools: Read Bash":                 {Allow: []Tool{read, bash}, Leaf: true},
		`tools: ["Read", "Bash(*)", Task]`: {Allow: []Tool{read, bash}},
		"tools: Read,\u00a0Bash":           {Allow: []Tool{read, bash}, Leaf: true},
		"tools: []":                        {Allow: []Tool{}, Leaf: true},
		"tools:":                           {},
		`tools: "*"`:                       {},
		"model: inherit":                   {},
		"tool: Read":                       {LeftOut: []string{"tool"}},
		"disallowedTools: Agent":           {Leaf: true},
		"disallowedTools: Bash(rm a, b)":   {Deny: []Tool{bash}, LeftOut: []string{"the pattern of Bash(rm a, b), so the whole tool is denied"}},
		"permissionMode: plan":             {Permission: driver.ReadOnly},
		"isolation: worktree":              {Worktree: true},
	} {
		got, err := parseMarkdown("---\n" + setting + "\n---")
		expect.NoError(t, err)
		expect.Equal(t, setting, got, want)
	}
}

func TestTheNearestAgentWins(t *testing.T) {
	order := []string{"repo/sub/.codex", "repo/sub/.claude", "repo/.codex", "repo/.claude", "home/.codex", "home/.claude"}
	w := newWorld(t, ".claude/agents/Explore.md", "---\n---\nabove the checkout")
	for _, dir := range order {
		if strings.HasSuffix(dir, "codex") {
			w.Write(dir+"/agents/Explore.toml", fmt.Sprintf("developer_instructions = %q", dir))
		} else {
			w.Write(dir+"/agents/Explore.md", "---\n---\n"+dir)
		}
	}
	got, err := w.find("Explore", claudeCode)
	expect.NoError(t, err)
	expect.Equal(t, "on Claude Code", got.Persona, order[1])
	for _, dir := range append(order, builtIn[1].Persona) {
		got, err := w.find("Explore", codex)
		expect.NoError(t, err, os.RemoveAll(w.Join(dir)))
		expect.Equal(t, "on Codex", got.Persona, dir)
	}
}

func TestAFileThatCannotBeUsedSaysWhy(t *testing.T) {
	for says, file := range map[string][2]string{
		"two lines of ---":              {"a.md", "name: a\n"},
		"line 3: tools must be plain":   {"b.md", "---\nname: a\ntools: {Read: true}\n---"},
		"line 3: this is not valid":     {"a.md", "---\ndescription: x\ntools: [Read\n---"},
		"it is empty":                   {"a.toml", "\n"},
		"not UTF-8":                     {"a.md", "---\n---\ncaf\xe9"},
		"larger than the limit":         {"a.md", "---\n---\n" + strings.Repeat("a", maxFileSize)},
		"One file could not be read":    {"b.md", "---\nname: [a\n---"},
		`the agents are ["Explore" "Pl`: {"README.md", "# Our agents"},
		"sandbox_mode must be":          {"a.toml", `sandbox_mode = "readonly"`},
		"line 1":                        {"a.toml", `model = gpt`},
	} {
		dir := map[string]string{".md": ".claude", ".toml": ".codex"}[filepath.Ext(file[0])]
		_, err := newWorld(t, "repo/"+dir+"/agents/"+file[0], file[1]).find("a", "")
		expect.Contains(t, fmt.Sprint(err), says)
	}
}

func TestOnlyTheUsersLinksMayLeadOutside(t *testing.T) {
	w := newWorld(t, "private/a.md", "---\n---\nprivate", "repo/.claude/agents/b.md", "---\n---", "home/.claude/settings.json", "{}")
	expect.NoError(t, os.Symlink(w.Join("private"), w.Join("home/.claude/agents")), os.Symlink(".", w.Join("repo/.claude/agents/loop")),
		syscall.Mkfifo(w.Join("repo/.claude/agents/pipe.md"), 0o600))
	_, err := w.find("a", "")
	expect.NoError(t, err, os.Symlink(w.Join("private/a.md"), w.Join("repo/.claude/agents/a.md")))
	_, err = w.find("a", "")
	expect.Contains(t, fmt.Sprint(err), "links outside the repository")
	_, err = w.find("pipe", "")
	expect.Contains(t, fmt.Sprint(err), "not a regular file")
}

func TestNoDescriptionChangesTheOtherSettings(t *testing.T) {
	expect.NoError(t, flag.Set("rapid.seed", "1"))
	rapid.Check(t, func(t *rapid.T) {
		prose := rapid.StringMatching(`[ -~]{0,40}(\n  [ -~]{0,20}){0,2}`).Draw(t, "description")
		got, err := parseMarkdown("---\nname: a\ndescription: " + prose + "\ntools: Read\n---\nbody")
		if err != nil || got.Name != "a" || len(got.Allow) != 1 || got.Persona != "body" {
			t.Fatalf("got %+v, %v", got, err)
		}
	})
}
