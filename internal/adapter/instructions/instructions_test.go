package instructions

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/rules"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

var marker = regexp.MustCompile(`\b[A-Z]+[0-9]\b`)

// load writes the files, of which one that begins with -> is a link, and returns the markers
// that arrive, the whole prompt and the notices. The workspace is in app, or in tree, its copy.
func load(t *testing.T, workspace string, native Native, files map[string]string) (markers, prompt, notices string) {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	expect.NoError(t, err)
	files["app/.git/config"], files["app/.git/HEAD"], files["tree/.git"] = "GIT1", "", "gitdir: elsewhere"
	for name, text := range files {
		path := filepath.Join(root, name)
		expect.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		if target, isLink := strings.CutPrefix(text, "->"); isLink {
			expect.NoError(t, os.Symlink(target, path))
		} else {
			expect.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		}
	}
	spec := driver.Spec{Workspace: filepath.Join(root, workspace), Env: []string{"HOME=" + filepath.Join(root, "home")}}
	if rest, ok := strings.CutPrefix(workspace, "tree"); ok {
		spec.Origin = filepath.Join(root, "app", rest)
	}
	restrictions, err := rules.Read(spec)
	expect.NoError(t, err)
	prompt, told := Load(spec, restrictions, native)
	prompt = strings.ReplaceAll(prompt, root, "")
	return strings.Join(marker.FindAllString(prompt, -1), " "), prompt, strings.ReplaceAll(strings.Join(told, "\n"), root, "")
}

func TestAllArriveInAWorktree(t *testing.T) {
	markers, prompt, notices := load(t, "tree/sub", Native{}, map[string]string{
		"home/.claude/CLAUDE.md": "USER1 @~/notes.md", "home/notes.md": "USER2", "home/.claude/rules/a.md": "USER3",
		"app/CLAUDE.md": "STALE1", "tree/CLAUDE.md": "ROOT1 @AGENTS.md @ignored.md", "tree/AGENTS.md": "AGENTS1", "app/ignored.md": "IGNORED1",
		"app/CLAUDE.local.md": "LOCAL1", "tree/sub/AGENTS.md": "OVERRIDDEN1", "tree/sub/AGENTS.override.md": "SUB1",
		"tree/.claude/rules/deep/a.md": "RULE1", "app/.claude/rules/mine.md": "RULE2", "tree/.claude/rules/notes.txt": "TEXT1",
		"tree/.claude/rules/scoped.md": "\uFEFF---\r\npaths:\r\n- **/*.ts\r\n---\r\nRULE3",
	})
	expect.Equal(t, "markers", markers, "USER1 USER2 USER3 AGENTS1 ROOT1 IGNORED1 LOCAL1 RULE1 RULE2 RULE3 SUB1")
	expect.Contains(t, prompt, "scoped.md\n\nThese apply only to the files that match the paths below, counted from /tree.\n\n---\npaths:\n- **/*.ts")
	expect.Equal(t, "rules with a scope", strings.Count(prompt, "apply only"), 1)
	expect.Equal(t, "notices", notices, "")
}

func TestImports(t *testing.T) {
	markers, _, notices := load(t, "app", Native{}, map[string]string{
		"app/CLAUDE.md": "See @docs/a.md. Or @docs/b\\ c.md#part, but not `see @no.md` or me@no.md, @alice or @docs\n```\n@no.md\n```\n<!-- @no.md -->\n" +
			"@../outside.md @link.md @private.txt @.git/config @logo.png",
		"app/docs/a.md": "A1 @../CLAUDE.md @d.md", "app/docs/d.md": "A2", "app/docs/b c.md": "B1", "app/no.md": "NO1", "app/logo.png": "NO2\x00",
		"outside.md": "NO3", "app/link.md": "->../outside.md", "app/private.txt": "NO4", "app/AGENTS.md": "->private.txt",
		"app/.claude/settings.json": `{"permissions": {"deny": ["Read(./private.txt)"]}, "claudeMdExcludes": ["**/CLAUDE.local.md"]}`, "app/CLAUDE.local.md": "NO5",
	})
	expect.Equal(t, "markers", markers, "A1 A2 B1")
	expect.Contains(t, notices, "/outside.md was left out: it leads to a file outside", "link.md was left out", ".git/config was left out", "logo.png was left out: it is not text",
		`private.txt was left out: reading it is restricted by "Read(./private.txt)"`, "AGENTS.md was left out")
	expect.Equal(t, "notices", strings.Count(notices, "left out"), 6)
}

func TestWhatTheRuntimeLoadsIsNotRepeated(t *testing.T) {
	markers, _, _ := load(t, "tree", Native{User: true, Project: func(string) bool { return true }}, map[string]string{
		"home/.claude/CLAUDE.md": "USER1", "tree/CLAUDE.md": "ROOT1 @a.md", "tree/a.md": "A1", "app/CLAUDE.local.md": "LOCAL1", "tree/.claude/rules/a.md": "RULE1",
	})
	expect.Equal(t, "markers", markers, "A1 LOCAL1 RULE1")
}

func TestSkills(t *testing.T) {
	skill := func(settings string) string { return "---\n" + settings + "\n---\nBODY1" }
	markers, prompt, _ := load(t, "app", Native{}, map[string]string{
		"app/.claude/skills/release/SKILL.md": skill("description: >-\n  Use when: A1\n  and more\nallowed-tools: Bash"),
		"app/.agents/skills/tidy/SKILL.md":    skill("name: tidy\ndescription: B1"),
		"app/.claude/skills/tidy":             "->../../.agents/skills/tidy",
		"app/.claude/skills/manual/SKILL.md":  skill("description: NO1\ndisable-model-invocation: true"),
		"app/.claude/skills/off/SKILL.md":     skill("description: NO2"),
		"app/.claude/skills/denied/SKILL.md":  skill("description: NO3"),
		"app/.claude/settings.json":           `{"skillOverrides": {"off": "off"}, "permissions": {"deny": ["Skill(denied)"]}}`,
	})
	expect.Equal(t, "markers", markers, "A1 B1")
	expect.Contains(t, prompt, "- release (/app/.claude/skills/release/SKILL.md): Use when: A1 and more\n")
}

func TestLimits(t *testing.T) {
	files := map[string]string{}
	for i := range 5 {
		files[fmt.Sprint("app/.claude/rules/", i, ".md")] = fmt.Sprint("A", i, strings.Repeat(" .", 30<<10))
	}
	markers, prompt, notices := load(t, "app", Native{}, files)
	expect.Equal(t, "markers", markers, "A0 A1 A2 A3")
	expect.Contains(t, prompt, "4.md\n\nThere is no room")
	expect.Contains(t, notices, "more than 256 KiB")

	markers, _, notices = load(t, "app", Native{}, map[string]string{"app/CLAUDE.md": "A1" + strings.Repeat(" @a", maxFiles)})
	expect.Contains(t, markers+notices, "A1", "Only the first 2000")
}
