package agentfile

import (
	"strings"
	"testing"
	"unicode"

	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// A file can take tools away by one more line, whatever else it says.
func FuzzMarkdown(f *testing.F) {
	f.Add("name: a\ndescription: Use it: always\n  and more\ntools: Read, Bash(git log:*) Agent\nmodel: inherit", "Be brief.")
	f.Add("name: |\n  a\ntools:\n  - '*'\n  - [Edit]\npermissionMode: plan\nisolation: worktree\nhooks: {a: b}", "---\nname: b\n---")
	f.Fuzz(func(t *testing.T, settings, persona string) {
		a, err := parseMarkdown("---\ndisallowedTools: Bash\n" + settings + "\n---\n" + persona)
		if err != nil {
			return
		}
		if a.Permission != "" && a.Permission != driver.ReadOnly {
			t.Errorf("it grants %s", a.Permission)
		}
		// An indented line would go on with the value.
		if next := strings.TrimLeft(settings, "\r\n"); next != "" && unicode.IsLetter(rune(next[0])) && a.Allows(claudeCode, claudeTools["Bash"]) && a.Allows("", claudeTools["Bash"]) {
			t.Errorf("the shell is allowed: %+v", a)
		}
		if !strings.HasSuffix(a.Persona, strings.TrimSpace(persona)) {
			t.Errorf("the persona is %q", a.Persona)
		}
	})
}

func FuzzTOML(f *testing.F) {
	f.Add("name = 'a'\ndeveloper_instructions = '''b'''\nmodel = 'm'\nmodel_provider = 'p'\n[features]\nshell_tool = false\n[mcp_servers.x]\n")
	f.Fuzz(func(t *testing.T, text string) {
		a, err := parseTOML("sandbox_mode = 'read-only'\nweb_search = 'disabled'\n" + text)
		if err == nil && (a.Permission != driver.ReadOnly || a.Allows(codex, Tool{Group: driver.GroupWeb})) {
			t.Errorf("a restriction is lost: %+v", a)
		}
	})
}
