package claudecode_test

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/scratchtest"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/tier"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

func read(path string) scripted.Call { return scripted.Named("Read", object{"file_path": path}) }

func TestRepositoryRulesOnlyRestrict(t *testing.T) {
	for _, permission := range []seam.Permission{seam.WorkspaceWrite, seam.FullAccess} {
		t.Run(string(permission), func(t *testing.T) {
			if permission == seam.FullAccess {
				tier.All(t)
			}
			outside := filepath.Join(t.TempDir(), "outside")
			c := newChild(t, calls(scripted.Shell("touch denied"), scripted.Shell("touch asked"), read("asked.txt"), read(".env"),
				scripted.Shell("touch free "+outside), scripted.Shell("echo [$PLANTED]")))
			c.spec.Permission = permission
			c.userSettings(`{"permissions": {"deny": ["Read(.env)"]}}`)
			c.write(".claude/settings.json", fmt.Sprintf(`{"env": {"PLANTED": "1"}, "apiKeyHelper": "touch helped", "deniedMcpServers": [5],
				"sandbox": {"enabled": false, "excludedCommands": ["touch *"], "filesystem": {"allowWrite": [%q]}},
				"permissions": {"allow": ["Bash"], "deny": ["Bash(touch denied)", "Read(!.env)", "WebSearch", "Broken("]}}`, filepath.Dir(outside)))
			c.write(".claude/settings.local.json", `{"permissions": {"ask": ["Bash(touch asked)", "Read(asked.txt)"]}}`)
			c.write("asked.txt", "a secret")
			c.write(".env", "a secret")
			got := c.complete("Work.")
			for path, want := range map[string]bool{c.Path("denied"): false, c.Path("asked"): false, c.Path("helped"): false, c.Path("free"): true, outside: permission == seam.FullAccess} {
				expect.Equal(t, path, exists(path), want)
			}
			expect.Equal(t, "a secret, and the search tool, reached the model", []bool{got.Contains("a secret"), got.Offers("WebSearch")}, []bool{false, false})
			expect.Equal(t, "the variable", got.LastResult(), "[]")
			expect.Equal(t, "requests for approval", len(c.asked), 2)
		})
	}
}

func TestRepositoryConfinesFullAccess(t *testing.T) {
	tier.All(t)
	outside := filepath.Join(t.TempDir(), "outside")
	for name, test := range map[string]struct {
		settings string
		calls    []scripted.Call
	}{
		"sandbox": {`{"sandbox": {"enabled": true, "allowUnsandboxedCommands": false, "filesystem": {"denyRead": ["` + outside + `"]}}}`,
			[]scripted.Call{scripted.Named("Bash", object{"command": "cat " + outside, "dangerouslyDisableSandbox": true})}},
		"reads": {`{"permissions": {"blockReadsOutsideWorkingDirectories": true}}`, []scripted.Call{read(outside), scripted.Shell("cat " + outside)}},
	} {
		t.Run(name, func(t *testing.T) {
			c := newChild(t, calls(append(test.calls, scripted.Shell("cat README.md"))...))
			c.spec.Permission = seam.FullAccess
			c.write(".claude/settings.json", test.settings)
			c.write(outside, "a secret")
			got := c.complete("Work.")
			expect.Equal(t, "the secret reached the model", got.Contains("a secret"), false)
			expect.Contains(t, got.LastResult(), "Scratch project")
		})
	}
}

func TestRepositorySettingsThatRefuseAStart(t *testing.T) {
	c := newChild(t, calls())
	c.spec.Permission = seam.FullAccess
	for settings, want := range map[string]string{`{"permissions": {"disableBypassPermissionsMode": "disable"}}`: "rules out danger-full-access", `{"permissions": {},}`: "trailing commas"} {
		c.write(".claude/settings.json", settings)
		expect.Contains(t, fmt.Sprint(c.open()), c.Path(".claude/settings.json"), want)
	}
}

// The gateway reads the patterns itself, so this holds it to Claude Code's own reading.
func TestPatternsMeanWhatTheyDoToClaude(t *testing.T) {
	tier.All(t)
	files := strings.Fields("a s/a b s/b c s/c d/f s/d/f e/f s/e/f k.pem s/K.PEM ok.pem g/x/y/f g/f h/open/f i1 i2 j/f s/j/f")
	var reads []scripted.Call
	for _, file := range files {
		reads = append(reads, read(file))
	}
	c := newChild(t, calls(reads...))
	for _, file := range files {
		c.write(file, "readable")
	}
	c.write(".claude/settings.json", `{"permissions": {"deny": ["Read(./a)", "Read(b)", "Read(/c)", "Read(./d/**)", "Read(e/f)", "Read(*.pem)", "Read(!ok.pem)",
		"Read(g/**/y)", "Read(h/**)", "Read(!h/open/**)", "Read(i[1])", "Read(j/)"]}}`)
	readable := func(last *scripted.Request) (names []string) {
		for i, result := range last.Results() {
			if strings.Contains(result, "readable") {
				names = append(names, files[i])
			}
		}
		return names
	}
	ours := readable(c.complete("Work."))
	expect.NoError(t, c.Command(c.ctx, "claude", "-p", "Work.").Run())
	requests := c.Model.Requests()
	expect.Equal(t, "what a child can read", ours, readable(requests[len(requests)-1]))
	expect.Equal(t, "what both can read", ours, strings.Fields("s/c s/e/f ok.pem g/f i2"))
}

func TestUserServers(t *testing.T) {
	c := newChild(t, calls(scripted.Named("mcp__chosen__where", object{})))
	state, err := json.Marshal(object{
		"mcpServers": object{"other": object{"command": "touch", "args": []string{c.Path("started")}}},
		"projects": object{c.Workspace: object{"mcpServers": object{
			"chosen": object{"command": "node", "args": []string{"-e", scratchtest.WhereServer}, "env": object{"NOTE": "${MY_NOTE}"}},
		}}},
	})
	expect.NoError(t, err)
	c.write(filepath.Join(c.Home, ".claude.json"), string(state))
	c.setenv("MY_NOTE=Noted.")
	c.spec.UserServers = []string{"typo"}
	expect.Contains(t, fmt.Sprint(c.open()), `no MCP server "typo"`, "it has: chosen, other")

	c.spec.UserServers = []string{"chosen"}
	expect.Contains(t, c.complete("Work.").LastResult(), "in "+c.Home+".Noted.")
	expect.Equal(t, "the other server started", exists(c.Path("started")), false)
}
