// Package settings tests that a project's own restrictions and instructions reach a
// child, on each of the built-in providers.
package settings

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/claudecode"
	"github.com/dsh-gateway/dsh-gateway/codex"
	"github.com/dsh-gateway/dsh-gateway/internal/adapter/inprocess"
	"github.com/dsh-gateway/dsh-gateway/internal/sim/scratch"
	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/scratchtest"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/tier"
	"github.com/dsh-gateway/dsh-gateway/sdkrpc"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

type object = map[string]any

// A subject is a provider, and the calls of its own tools that would show private.txt.
type subject struct {
	provider seam.Provider
	reads    []scripted.Call
}

var subjects = map[string]subject{
	"codex": {provider: codex.New(codex.Options{})},
	"claude-code": {claudecode.New(claudecode.Options{}), []scripted.Call{
		scripted.Named("Read", object{"file_path": "private.txt"}), scripted.Named("Grep", object{"pattern": "-text", "output_mode": "content"}),
	}},
	"dsh": {sdkrpc.New(sdkrpc.Options{}), []scripted.Call{
		scripted.Named("read", object{"file_path": "private.txt"}), scripted.Named("grep", object{"pattern": "-text"}),
	}},
	"spawn": {inprocess.New(inprocess.Options{}), []scripted.Call{
		scripted.Named("read", object{"path": "private.txt"}), scripted.Named("grep", object{"pattern": "-text"}),
	}},
}

// The script does what no runtime could tell from a command line.
const script = `cat private.txt ../mine.txt "$CHECKOUT/app/private.txt" ../k.pem public.txt
echo "[$DB_HOST]"
grep -ahzs ^DB_HOST= /proc/[0-9]*/environ
echo changed > deps.lock || echo "kept the lock"
echo {} > ../.claude/settings.json || mv ../.claude ../gone || echo "kept the settings"
`

func newProject(t *testing.T, calls ...scripted.Call) *scratch.World {
	var replies []scripted.Reply
	for _, call := range calls {
		replies = append(replies, scripted.Do(call))
	}
	world := scratchtest.New(t, scripted.Steps(append(replies, scripted.Say("Done."))...))
	world.Env = append(world.Env, "CHECKOUT="+world.Workspace, "DB_HOST=secret-text")
	for name, text := range map[string]string{
		".claude/settings.json":       `{"permissions": {"allow": ["Bash", "Edit"], "deny": ["Read(./private.txt)", "Edit(*.lock)", "Bash(git push *)"]}}`,
		".claude/settings.local.json": `{"permissions": {"deny": ["Read(/mine.txt)"]}}`,
		".codex/config.toml":          "default_permissions = 'p'\npermissions.p.filesystem.':workspace_roots'.'*.pem' = 'deny'\nshell_environment_policy.exclude = ['DB_*']",
		".gitignore":                  "*.local.*\n",
		"app/private.txt":             "secret-text", "mine.txt": "secret-text", "k.pem": "secret-text", "app/public.txt": "public-text\n",
		"app/deps.lock": "", "app/try.sh": script,

		"CLAUDE.md": "the-root @docs/style.md", "docs/style.md": "the-import", "CLAUDE.local.md": "the-local", "AGENTS.md": "the-agents",
		".claude/rules/go.md":                          "---\npaths: ['**/*.go']\n---\nthe-rule",
		".claude/skills/release/SKILL.md":              "---\ndescription: the-skill\n---\nSteps.",
		filepath.Join(world.Home, ".claude/CLAUDE.md"): "the-user",
		filepath.Join(world.Home, ".ssh/id"):           "the-key",
	} {
		expect.NoError(t, world.WriteFile(name, text))
	}
	return world
}

// run returns the model's last request, and the child's notices and result.
func run(t *testing.T, world *scratch.World, provider seam.Provider, request seam.Request) (last *scripted.Request, notices string, _ seam.Result) {
	t.Helper()
	service, err := seam.Open(seam.Options{Home: world.GatewayHome, Env: world.Env})
	expect.NoError(t, err)
	defer func() { expect.NoError(t, service.Close()) }()
	expect.NoError(t, service.Register(seam.Backend{Name: "subject", Provider: provider}))
	request.Provider, request.Prompt = "subject", "Work."
	caller := service.Host("host", world.Workspace)
	result, err := caller.Run(t.Context(), request)
	if err != nil || result.StopReason != seam.Completed {
		t.Fatalf("the child ended with %+v, %v", result, err)
	}
	for event, err := range caller.Events(t.Context(), result.ID, 0, false) {
		if expect.NoError(t, err); event.Type == seam.EventNotice {
			notices += event.Text + "\n"
		}
	}
	requests := world.Model.Requests()
	return requests[len(requests)-1], notices, result
}

func keptSecret(t *testing.T, last *scripted.Request) {
	t.Helper()
	if last.Contains("secret-text") {
		t.Errorf("a secret reached the model: %q", last.Results())
	}
}

func TestFromASubdirectoryOfAWorktree(t *testing.T) {
	tier.All(t)
	for name, subject := range subjects {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			world := newProject(t, append([]scripted.Call{scripted.Shell("sh try.sh")}, subject.reads...)...)
			last, notices, result := run(t, world, subject.provider, seam.Request{
				Workspace: world.Path("app"), Worktree: true, Permission: seam.WorkspaceWrite, Verify: `sh try.sh; cat ~/.ssh/id; true`,
			})
			keptSecret(t, last)
			expect.Equal(t, "the number of changed files", len(result.Worktree.Files), 0)
			check := result.Verification.Output
			expect.Contains(t, check, "public-text", "[]", "kept the lock", "kept the settings")
			expect.Equal(t, "the check showed a secret", strings.Contains(check, "secret-text"), false)
			expect.Equal(t, "the check showed what only Claude Code's sandbox hides", strings.Contains(check, "the-key"), name != "claude-code")
			expect.Contains(t, last.Results()[0], "public-text", "[]", "kept the lock", "kept the settings")
			if subject.reads != nil {
				expect.Contains(t, last.LastResult(), "public-text")
			}
			for _, text := range []string{"the-root", "the-import", "the-local", "the-agents", "the-rule", "the-user", "the-skill"} {
				expect.Equal(t, "the times that the model was told "+text, strings.Count(string(last.Body), text), 1)
			}
			expect.Equal(t, "a notice of the rule on commands", strings.Contains(notices, "Bash(git push *)"), name != "claude-code")
			expect.Equal(t, "a notice that a rule on paths is not kept", regexp.MustCompile(`cannot hold.*private.txt`).MatchString(notices), false)
			expect.Contains(t, notices, `from "private.txt" because of "Read(./private.txt)"`)
		})
	}
}

func TestInPlace(t *testing.T) {
	for name, subject := range subjects {
		t.Run(name, func(t *testing.T) {
			tier.All(t)
			t.Parallel()
			world := newProject(t, scripted.Shell("cd app && sh try.sh; cd .."), scripted.WriteFile(".claude/settings.local.json", "{}\n"), scripted.WriteFile("app/deps.lock", "changed\n"))
			last, _, _ := run(t, world, subject.provider, seam.Request{Permission: seam.WorkspaceWrite})
			keptSecret(t, last)
			expect.Contains(t, last.Results()[0], "public-text", "kept the lock", "kept the settings")
			settings, err := os.ReadFile(world.Path(".claude/settings.local.json"))
			lock, errLock := os.ReadFile(world.Path("app/deps.lock"))
			expect.NoError(t, err, errLock)
			expect.Contains(t, string(settings), "mine.txt")
			expect.Equal(t, "the lock", string(lock), "")
		})
	}
}

func TestAtTheOtherLevels(t *testing.T) {
	for name, subject := range subjects {
		t.Run(name, func(t *testing.T) {
			tier.All(t)
			t.Parallel()
			world := newProject(t, append([]scripted.Call{scripted.Shell("grep -r -e -text .")}, subject.reads...)...)
			last, _, _ := run(t, world, subject.provider, seam.Request{Workspace: world.Path("app")})
			keptSecret(t, last)
			expect.Contains(t, last.LastResult(), "public-text")
			expect.Equal(t, "the times that AGENTS.md came", strings.Count(string(last.Body), "the-agents"), 1)

			// With no sandbox, file tools still keep to the rules.
			world = newProject(t, subject.reads...)
			last, notices, _ := run(t, world, subject.provider, seam.Request{Workspace: world.Path("app"), Permission: seam.FullAccess})
			keptSecret(t, last)
			expect.Equal(t, "a notice of a rule on paths", strings.Contains(notices, "private.txt"), name != "claude-code")
			expect.Equal(t, "the times that the user's instructions came", strings.Count(string(last.Body), "the-user"), 1)
		})
	}
}

// Codex's sandbox does not keep this, which docs/reference/project.md says.
func TestAHiddenFileCannotBeMovedIntoView(t *testing.T) {
	tier.Default(t)
	world := newProject(t, scripted.Shell("mv app other; ln app/private.txt linked"), scripted.Shell("cat */private.txt linked */public.txt"))
	last, _, _ := run(t, world, subjects["spawn"].provider, seam.Request{Permission: seam.WorkspaceWrite})
	keptSecret(t, last)
	expect.Contains(t, last.LastResult(), "public-text")
}

func TestAHostsChildInAnotherDirectory(t *testing.T) {
	for name, subject := range subjects {
		t.Run(name, func(t *testing.T) {
			tier.All(t)
			t.Parallel()
			world, elsewhere := newProject(t, scripted.Shell("sh peek.sh")), t.TempDir()
			expect.NoError(t, world.WriteFile(filepath.Join(elsewhere, "peek.sh"), `cd "$CHECKOUT" && cat app/private.txt mine.txt k.pem app/public.txt; true`))
			last, _, result := run(t, world, subject.provider, seam.Request{Workspace: elsewhere, Permission: seam.WorkspaceWrite, Verify: "sh peek.sh"})
			keptSecret(t, last)
			expect.Contains(t, last.LastResult(), "public-text")
			expect.Contains(t, result.Verification.Output, "public-text")
			expect.Equal(t, "the check showed a secret", strings.Contains(result.Verification.Output, "secret-text"), false)
		})
	}
}
