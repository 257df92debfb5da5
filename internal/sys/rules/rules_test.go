package rules

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"pgregory.net/rapid"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/paths"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/tier"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

const shared, local, config = "home/app/.claude/settings.json", "home/app/.claude/settings.local.json", "home/app/.codex/config.toml"

// A world has a home with the checkout app in it, and a worktree of that, named tree.
type world struct {
	t    *testing.T
	root string
	spec driver.Spec
}

func newWorld(t *testing.T, files map[string]string) *world {
	w := &world{t: t, root: filepath.Join(paths.Resolve(t.TempDir()), "a [b]")}
	w.spec = driver.Spec{Workspace: w.path("home/app"), Env: []string{"HOME=" + w.path("home")}}
	w.touch("home/app/.git/HEAD", "home/app/sub/.keep", "tree/sub/.keep")
	w.write("tree/.git", "gitdir: elsewhere")
	for name, text := range files {
		w.write(name, text)
	}
	return w
}

func (w *world) path(name string) string { return filepath.Join(w.root, name) }

func (w *world) write(name, text string) {
	expect.NoError(w.t, os.MkdirAll(filepath.Dir(w.path(name)), 0o700), os.WriteFile(w.path(name), []byte(text), 0o600))
}

func (w *world) touch(names ...string) {
	for _, name := range names {
		w.write(name, "")
	}
}

func (w *world) read() *Set {
	w.t.Helper()
	set, err := Read(w.spec)
	expect.NoError(w.t, err)
	return set
}

// closed returns what is hidden and what is read-only, each as one line.
func (w *world) closed(set *Set) (hidden, readOnly string) {
	w.t.Helper()
	closed, err := set.Close(Denials)
	expect.NoError(w.t, err)
	line := func(paths []string) string { return strings.ReplaceAll(strings.Join(paths, " "), w.root+"/", "") }
	return line(closed.Hidden), line(closed.ReadOnly)
}

func deny(rules ...string) string {
	return `{"permissions": {"deny": ["` + strings.Join(rules, `", "`) + `"]}}`
}

func TestWhatIsHidden(t *testing.T) {
	const users = "home/.claude/settings.json"
	for name, c := range map[string]struct {
		files       map[string]string
		workspace   string
		exist, want string
	}{
		"a name at any depth": {files: map[string]string{shared: deny("Read(./.env)")},
			exist: "home/app/.env home/app/sub/.env home/.env", want: "home/app/.env home/app/sub/.env"},
		"anchored": {files: map[string]string{shared: deny("Read(/a)", "Read(b/c)")},
			exist: "home/app/a home/app/sub/a home/app/b/c home/app/sub/b/c", want: "home/app/a home/app/b/c"},
		"a directory": {files: map[string]string{shared: deny("Read(keys/**)", "Read(!keys/public/**)")},
			exist: "home/app/keys/a home/app/keys/public/b", want: "home/app/keys"},
		"an exception": {files: map[string]string{shared: deny("Read(.env*)", "Read(!.env.example)")},
			exist: "home/app/.env home/app/.env.example", want: "home/app/.env"},
		"an exception to another file's rule": {files: map[string]string{users: deny("Read(.env)"), shared: deny("Read(x)", "Read(!.env)")},
			exist: "home/app/.env", want: "home/app/.env"},
		"the user's": {files: map[string]string{users: deny("Read(/own)", "Read(~/.ssh/**)", "Read(a/b)")}, workspace: "home/app/sub",
			exist: "home/.claude/own home/app/own home/.ssh/id home/app/a/b home/app/sub/a/b", want: "home/.claude/own home/.ssh home/app/a/b home/app/sub/a/b"},
		"from a repository within": {files: map[string]string{shared: deny("Read(/sub/a)")}, workspace: "home/app/sub",
			exist: "home/app/sub/.git/HEAD home/app/sub/a", want: "home/app/sub/a"},
		"in a worktree": {files: map[string]string{local: deny("Read(/a)"), users: deny("Read(~/app/b)", "Read(~/**/c)"), "tree/.claude/settings.json": "{}"}, workspace: "tree/sub",
			exist: "home/app/a tree/a tree/b tree/sub/c tree/d", want: "home/app/a tree/a tree/b tree/sub/c"},
		"the sandbox's": {files: map[string]string{shared: `{"sandbox": {"filesystem": {"denyRead": ["~/"], "allowRead": ["~/tools/go"], "deny": [{"path": ["a"]}]}}}`},
			exist: "home/notes home/tools/go/bin home/tools/other home/app/a home/app/b", want: "home/app/a home/notes home/tools/other"},
		"a wide exception": {files: map[string]string{shared: `{"sandbox": {"filesystem": {"denyRead": ["a"], "allowRead": ["."]}}}`},
			exist: "home/app/a", want: "home/app/a"},
		"Codex's profile": {files: map[string]string{
			"home/.codex/config.toml": "[permissions.base.filesystem]\n'~/keys' = 'deny'\n[permissions.unused.filesystem]\n'~/notes' = 'deny'",
			config:                    "default_permissions = 'p'\n[permissions.p]\nextends = 'base'\nfilesystem = {'~/keys/a' = 'write', ':workspace_roots' = {'**/*.pem' = 'deny'}}"},
			exist: "home/keys/a home/notes home/app/sub/k.pem", want: "home/app/sub/k.pem home/keys"},
		"as people save it": {files: map[string]string{shared: "\uFEFF" + deny("Read(a)") + "\r\n", local: " \r\n", config: "\uFEFF# none\r\n"},
			exist: "home/app/a", want: "home/app/a"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, c.files)
			w.touch(strings.Fields(c.exist)...)
			if c.workspace != "" {
				w.spec.Workspace = w.path(c.workspace)
			}
			if rest, ok := strings.CutPrefix(c.workspace, "tree"); ok {
				w.spec.Origin = w.path("home/app" + rest)
			}
			hidden, _ := w.closed(w.read())
			expect.Equal(t, "hidden", hidden, c.want)
		})
	}
}

func TestSettingsThatRestrictAreReadOnly(t *testing.T) {
	w := newWorld(t, map[string]string{shared: `{"model": "opus"}`, "home/app/a.lock": "", "home/b.lock": ""})
	_, readOnly := w.closed(w.read())
	expect.Equal(t, "without a restriction", readOnly, "")
	w.write(shared, deny("Edit(~/**/*.lock)"))
	_, readOnly = w.closed(w.read())
	expect.Equal(t, "with one", readOnly, "home/app/.claude home/app/a.lock")
	w.write(shared, deny("Edit(//**)"))
	_, readOnly = w.closed(w.read())
	expect.Equal(t, "with one on everything", readOnly, "home/app")
}

func TestARuleFollowsLinks(t *testing.T) {
	w := newWorld(t, map[string]string{shared: deny("Read(*.key)", "Read(~/.aws/config)", "Read(.env)"), "vault/key": "", "dotfiles/aws/config": ""})
	expect.NoError(t, os.Symlink(w.path("vault/key"), w.path("home/app/a.key")), os.Symlink(w.path("dotfiles/aws"), w.path("home/.aws")),
		os.Symlink(os.DevNull, w.path("home/app/.env")))
	hidden, _ := w.closed(w.read())
	expect.Equal(t, "hidden", hidden, "dotfiles/aws/config vault/key")
}

func TestAFileThatCannotBeReadIsNamed(t *testing.T) {
	for _, c := range [][3]string{
		{shared, "// mine\n{}", "without comments"},
		{local, "[]", "JSON object"},
		{shared, `{"permissions": {"deny": "Read(a)"}}`, "permissions.deny must be a list"},
		{shared, `{"permissions": ["Read(a)"]}`, "permissions must hold keys"},
		{shared, "{}" + strings.Repeat(" ", maxFile), "larger than"},
		{config, "a = ", "line 1"},
		{config, strings.Repeat("a.", 1000) + "a = 1", "nested"},
	} {
		_, err := Read(newWorld(t, map[string]string{c[0]: c[1]}).spec)
		expect.Contains(t, fmt.Sprint(err), c[0], c[2], "restrictions would be lost")
	}
	w := newWorld(t, map[string]string{"home/.claude/settings.json": "{", "home/app/.claude/other": ""})
	expect.Contains(t, strings.Join(w.read().Notices(Denials), "\n"), "home/.claude/settings.json", "left out")
	expect.NoError(t, os.Symlink("gone", w.path(local)))
	_, err := Read(w.spec)
	expect.Contains(t, fmt.Sprint(err), "leads nowhere")
	expect.NoError(t, syscall.Mkfifo(w.path(shared), 0o600))
	_, err = Read(w.spec)
	expect.Contains(t, fmt.Sprint(err), "not a regular file")
}

func TestWhatNoSandboxCanHoldIsRefused(t *testing.T) {
	w := newWorld(t, map[string]string{shared: deny("Read(~/**)")})
	_, err := w.read().Close(Denials)
	expect.Contains(t, fmt.Sprint(err), "the workspace itself", "Read(~/**)")
	w.write(shared, deny("Read(*.png)"))
	for i := range maxClosed {
		w.touch(fmt.Sprint("home/app/", i, ".png"))
	}
	_, err = w.read().Close(Denials)
	expect.Contains(t, fmt.Sprint(err), "at most 1000", ".png")
}

func TestNotices(t *testing.T) {
	settings := `{"permissions": {"allow": ["Bash"], "deny": ["Bash(git push *)", "Read(a)"], "ask": ["Edit(b)"]}, "hooks": {"PreToolUse": [{}]}}`
	w := newWorld(t, map[string]string{shared: settings, "tree/.claude/settings.json": settings, "home/app/.codex/rules/a.rules": `prefix_rule(["ls"])`})
	w.spec.Workspace, w.spec.Origin = w.path("tree"), w.path("home/app")
	expect.Equal(t, "notices", w.read().Notices(Denials), []string{
		"The gateway cannot hold this agent to these restrictions in " + w.path(shared) + `: "Bash(git push *)", "Edit(b)", "hooks.PreToolUse".`,
	})
}

func TestWithheldVariables(t *testing.T) {
	for policy, want := range map[string]string{
		`{exclude = ["db_*"], set = {A = "1"}}`: "DB_HOST",
		`{filters = {"DB_*" = "include"}}`:      "USER OTHER",
		`{inherit = "core"}`:                    "DB_HOST OTHER",
		`{inherit = "all"}`:                     "",
	} {
		w := newWorld(t, map[string]string{config: "shell_environment_policy = " + policy})
		w.spec.Env = append(w.spec.Env, "PATH=/bin", "USER=me", "DB_HOST=1", "OTHER=1", "DSH_GATEWAY_CHILD=1")
		expect.Equal(t, policy, strings.Join(w.read().Withheld(), " "), want)
	}
}

func TestImitate(t *testing.T) {
	w := newWorld(t, map[string]string{
		shared: deny("WebFetch(domain:example.com)"), "home/.ssh/id": "", "home/.claude/.credentials.json": "",
		"home/.codex/config.toml": `shell_environment_policy.exclude = ["MINE"]`,
	})
	w.spec.Env = append(w.spec.Env, "MINE=1")
	for provider, want := range map[string]string{"claude-code": "home/.claude/.credentials.json home/.ssh [] true", "codex": " [MINE] false", "spawn": " [] false"} {
		set := w.read()
		set.Imitate(provider)
		hidden, _ := w.closed(set)
		expect.Equal(t, provider, fmt.Sprint(hidden, " ", set.Withheld(), " ", set.Offline), want)
	}
}

// File tools match a path against the rules, and a sandbox is given what a search has found.
func TestToolsAndCommandsAreKeptFromTheSameFiles(t *testing.T) {
	tier.Default(t)
	w := newWorld(t, nil)
	w.spec.Workspace, w.spec.Origin = w.path("tree"), w.path("home/app")
	files := strings.Fields("x.c a/x.c a/y a/a/y a/b/x.c b/y b/a/b/y")
	for _, file := range files {
		w.touch("home/app/"+file, "tree/"+file)
	}
	part := rapid.SampledFrom([]string{"a", "b", "y", "*", "**", "*.c", "?", "[ab]", "[!a]", "["})
	rule := rapid.Custom(func(t *rapid.T) string {
		start := rapid.SampledFrom([]string{"", "./", "/", "!", "~/app/", "~/**/"}).Draw(t, "start")
		return "Read(" + start + strings.Join(rapid.SliceOfN(part, 1, 4).Draw(t, "parts"), "/") + ")"
	})
	rapid.Check(t, func(t *rapid.T) {
		w.write(shared, deny(rapid.SliceOfN(rule, 1, 3).Draw(t, "rules")...))
		set := w.read()
		found := set.Matches(set.Paths...)
		for _, file := range files {
			original, copied := w.path("home/app/"+file), w.path("tree/"+file)
			verdicts := []bool{set.Forbids(Denials, original, false) != "", set.Forbids(Denials, copied, false) != "", paths.InsideAny(found, original), paths.InsideAny(found, copied)}
			if len(slices.Compact(slices.Clone(verdicts))) > 1 {
				t.Fatalf("%s: the verdicts differ: %v", file, verdicts)
			}
		}
	})
}
