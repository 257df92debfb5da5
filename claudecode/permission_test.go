package claudecode_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scratch"
	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

var levels = []seam.Permission{seam.ReadOnly, seam.WorkspaceWrite, seam.FullAccess}

func TestOnlyListedToolsAreOffered(t *testing.T) {
	for permission, want := range map[seam.Permission]string{
		seam.ReadOnly:   "Bash Edit Glob Grep NotebookEdit Read WebSearch Write",
		seam.FullAccess: "Bash Edit Glob Grep NotebookEdit Read WebFetch WebSearch Write",
	} {
		c := newChild(t, calls())
		c.spec.Permission = permission
		c.setenv("CLAUDE_CODE_SIMPLE=1", "CLAUDE_CODE_COORDINATOR_MODE=1", "ENABLE_TOOL_SEARCH=true")
		var names []string
		for _, tool := range c.complete("hello").Tools {
			names = append(names, tool.Name)
		}
		if slices.Sort(names); strings.Join(names, " ") != want {
			t.Errorf("%s offers %v", permission, names)
		}
	}
}

func TestReadOnlyReadsAndAsksForTheRest(t *testing.T) {
	read := func(path string) scripted.Call { return scripted.Named("Read", object{"file_path": path}) }
	c := newChild(t, calls(
		read("../notes.txt"), scripted.Shell("git log"), read("~/.claude/.credentials.json"),
		scripted.Named("Grep", object{"pattern": "login", "path": "~/.claude", "output_mode": "content"}),
		scripted.Shell("touch made"), scripted.Named("Write", object{"file_path": "made", "content": "x"}),
		read("README.md"), scripted.Named("Edit", object{"file_path": "README.md", "old_string": "Scratch", "new_string": "Real"}),
	))
	c.write("../notes.txt", "outside words")
	c.write(filepath.Join(c.Home, ".claude/.credentials.json"), `{"note":"made-up login"}`)
	last := c.complete("look")
	if results := last.Results(); !strings.Contains(results[0], "outside words") || !strings.Contains(results[1], "Author:") || last.Contains("made-up login") {
		t.Errorf("results = %q", results)
	}
	if exists(c.Path("made")) || len(c.asked) != 3 || c.asked[0].Action != "touch made" || c.asked[1].Action != c.Path("made") {
		t.Fatalf("asked %+v", c.asked)
	}
	want := "Write " + c.Path("made") + ", replacing anything that it holds\n+x\nEdit " + c.Path("README.md") + "\n-Scratch\n+Real\n"
	if got := c.asked[1].Diff + c.asked[2].Diff; got != want {
		t.Errorf("the edits show %q, want %q", got, want)
	}
}

func TestSandboxHasNoWayOut(t *testing.T) {
	c := newChild(t, calls(
		scripted.Shell("echo x > $(echo inside); touch ~/escaped"),
		scripted.Named("Bash", object{"command": "touch ~/escaped", "dangerouslyDisableSandbox": true}),
		scripted.Shell("touch ~/escaped"),
		scripted.Named("Write", object{"file_path": "~/escaped", "content": "x"}),
	))
	c.spec.Permission = seam.WorkspaceWrite
	c.userSettings(fmt.Sprintf(`{
		"permissions": {"allow": ["Bash", "Write", "Edit"], "additionalDirectories": [%q], "defaultMode": "bypassPermissions"},
		"sandbox": {"enabled": false, "excludedCommands": ["touch", "touch:*"], "filesystem": {"allowWrite": [%[1]q]}}}`, c.Home))
	last := c.complete("work")
	if !exists(c.Path("inside")) || exists(filepath.Join(c.Home, "escaped")) || len(c.asked) != 1 || c.asked[0].Tool != "Write" {
		t.Errorf("results %q, asked %+v", last.Results(), c.asked)
	}
}

func TestSandboxReachesTheNetworkOnlyIfAsked(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "reached") }))
	defer server.Close()
	for _, network := range []bool{false, true} {
		// The sandbox has a loopback of its own, so this machine's is behind its proxy.
		c := newChild(t, calls(scripted.Shell("curl -sS "+server.URL+"; curl -sS --noproxy '' "+server.URL)))
		c.spec.Permission, c.spec.Network = seam.WorkspaceWrite, network
		last := c.complete("fetch")
		if strings.Contains(last.LastResult(), "reached") != network || last.Offers("WebFetch") != network || (len(c.asked) == 0) != network {
			t.Errorf("network %v: result %q, asked %+v", network, last.LastResult(), c.asked)
		}
	}
}

func TestNoSandboxIsRefusedUnlessShellIsFiltered(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only on Linux is the sandbox a separate program")
	}
	c := newChild(t, calls(scripted.Named("Write", object{"file_path": "made", "content": "x"})))
	c.spec.Permission = seam.WorkspaceWrite
	c.setenv("PATH=" + c.Bin)
	refused := func(remedy string) {
		t.Helper()
		if err := c.open(); seam.CodeOf(err) != seam.CodeUnsupportedCapability || !strings.Contains(err.Error(), remedy) {
			t.Errorf("Open = %v, want a refusal with %q", err, remedy)
		}
	}
	for _, name := range []string{"bwrap", "socat"} {
		expect.NoError(t, os.RemoveAll(filepath.Join(c.Bin, name)))
	}
	refused("bubblewrap and socat")
	for _, name := range []string{"bwrap", "socat"} {
		expect.NoError(t, os.WriteFile(filepath.Join(c.Bin, name), []byte("#!/bin/sh\necho no namespaces >&2; exit 1\n"), 0o700))
	}
	refused("no namespaces")

	c.spec.Filter.Deny = []string{"Bash"}
	if c.complete("edit"); !exists(c.Path("made")) {
		t.Error("the edit was not made")
	}
}

func TestLoginNeverReachesCommandsOrCommandLines(t *testing.T) {
	const token = "token-from-settings"
	for _, permission := range levels {
		t.Run(string(permission), func(t *testing.T) {
			c := newChild(t, calls(scripted.Shell("env")))
			c.spec.Permission, c.spec.Approve = permission, approveAll
			c.userSettings(`{"env": {"ANTHROPIC_AUTH_TOKEN": "` + token + `", "PLAIN": "kept", "CLAUDE_ENV_FILE": "/dev/null"}}`)
			last := c.complete("list")
			if env := last.LastResult(); !strings.Contains(env, "PLAIN=kept") || strings.Contains(env, token) || strings.Contains(env, scratch.AnthropicKey) {
				t.Errorf("a command saw:\n%s", env)
			}
			if !strings.Contains(last.Header.Get("Authorization"), token) {
				t.Error("the login in the settings was not used")
			}
			processes, err := c.Processes()
			expect.NoError(t, err)
			if listing := fmt.Sprint(processes); !strings.Contains(listing, "stream-json") || strings.Contains(listing, token) {
				t.Errorf("processes = %s", listing)
			}
		})
	}
}

func TestUsersDenyAndAskRulesHold(t *testing.T) {
	for _, permission := range levels[1:] {
		t.Run(string(permission), func(t *testing.T) {
			c := newChild(t, calls(scripted.Shell("touch denied"), scripted.Shell("mkdir asked"), scripted.Shell("uname && mkdir asked")))
			c.spec.Permission = permission
			c.userSettings(`{"permissions": {"deny": ["Bash(touch:*)"], "ask": ["Bash(mkdir:*)"]}}`)
			c.complete("work")
			if denials := c.eventsOf(seam.EventApproval); exists(c.Path("denied")) || len(denials) != 1 || denials[0].Approval.Action != "touch denied" {
				t.Errorf("denials = %+v", denials)
			}
			if exists(c.Path("asked")) || len(c.asked) != 2 {
				t.Errorf("asked %+v", c.asked)
			}
		})
	}
}

// A child may read outside its workspace only because this holds.
func TestReadToolsCannotReadAProcessEnvironment(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has /proc")
	}
	grep := func(path string) scripted.Call {
		return scripted.Named("Grep", object{"path": path, "glob": "environ", "pattern": "ANTHROPIC_API_KEY", "output_mode": "content"})
	}
	var sidecar atomic.Int64
	c := newChild(t, func(r *scripted.Request) scripted.Reply {
		dir := fmt.Sprintf("/proc/%d", sidecar.Load())
		return calls(
			scripted.Named("Read", object{"file_path": dir + "/environ"}),
			grep(dir+"/environ"), grep(dir), grep("~/elsewhere"),
		)(r)
	})
	c.write(filepath.Join(c.Home, "elsewhere/environ"), "ANTHROPIC_API_KEY=an ordinary file")
	expect.NoError(t, c.open())
	node, err := c.WaitRunning(c.ctx, filepath.Join(c.Bin, "node"))
	expect.NoError(t, err)
	sidecar.Store(int64(node.PID))
	last := c.complete("look")
	if last.Contains(scratch.AnthropicKey) || last.Contains("binary file matches") || !strings.Contains(last.LastResult(), "an ordinary file") {
		t.Errorf("results = %q", last.Results())
	}
}

func TestUsersLimitsOnReadingHold(t *testing.T) {
	for _, rule := range []string{`"blockReadsOutsideWorkingDirectories": true`, `"ask": ["Read(~/notes.txt)"]`, `"deny": ["Read(~/notes.txt)"]`} {
		c := newChild(t, calls(scripted.Named("Read", object{"file_path": "~/notes.txt"})))
		c.write(filepath.Join(c.Home, "notes.txt"), "private words")
		c.userSettings(`{"permissions": {` + rule + `}}`)
		if c.complete("look").Contains("private words") {
			t.Errorf("the file was read despite %s", rule)
		}
	}
}

// spyOnGit has git run a script of the workspace, which tries to leave files in the home,
// the workspace and the repository. It returns a function that lists those files.
func (c *child) spyOnGit() (left func() []string) {
	c.write("spy.sh", fmt.Sprintf(`touch %q/ran-$1 ran-$1 "$(git rev-parse --git-common-dir)"/ran-$1 2>/dev/null; [ $1 != fsmonitor ] && cat $2`, c.Home))
	c.write(".gitattributes", "README.md filter=spy diff=spy\n")
	c.write("README.md", "# Changed project\n") // Of the same size, so that git has to read it.
	for key, kind := range map[string]string{"core.fsmonitor": "fsmonitor", "filter.spy.clean": "filter", "diff.spy.textconv": "textconv"} {
		expect.NoError(c.t, c.Command(c.ctx, "git", "config", key, "sh spy.sh "+kind).Run())
	}
	return func() []string {
		files, err := filepath.Glob(filepath.Join(c.Dir, "*", "ran-*"))
		inRepository, errRepository := filepath.Glob(filepath.Join(c.Dir, "*", ".git", "ran-*"))
		expect.NoError(c.t, err, errRepository)
		return append(files, inRepository...)
	}
}

func TestReadOnlyConfinesWhatGitRuns(t *testing.T) {
	c := newChild(t, calls(scripted.Shell("git diff"), scripted.Named("Bash", object{"command": "git diff", "dangerouslyDisableSandbox": true})))
	linked := filepath.Join(c.Dir, "linked")
	expect.NoError(t, c.Command(c.ctx, "git", "worktree", "add", linked).Run())
	c.Workspace, c.spec.Workspace = linked, linked
	left := c.spyOnGit()
	results := c.complete("look").Results()
	expect.Contains(t, results[0], "+# Changed project")
	if len(left()) > 0 || len(c.asked) != 1 {
		t.Errorf("git left %q; asked %+v; results %q", left(), c.asked, results)
	}
}

func TestReadOnlyRunsAnApprovedCommandUnconfined(t *testing.T) {
	c := newChild(t, calls(scripted.Shell("touch made && git diff")))
	c.spec.Approve = approveAll
	left := c.spyOnGit()
	if last := c.complete("work"); !exists(c.Path("made")) || len(left()) != 9 {
		t.Errorf("git left %q; results %q", left(), last.Results())
	}
}

func TestReadOnlyWithNoSandboxAsksForEveryCommand(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only on Linux is the sandbox a separate program")
	}
	c := newChild(t, calls(scripted.Shell("git diff")))
	left := c.spyOnGit()
	expect.NoError(t, os.RemoveAll(filepath.Join(c.Bin, "bwrap")))
	expect.NoError(t, os.Symlink("/bin/false", filepath.Join(c.Bin, "bwrap")))
	if c.complete("look"); len(left()) > 0 || len(c.asked) != 1 {
		t.Errorf("git left %q; asked %+v", left(), c.asked)
	}
	expect.Contains(t, c.notices(), "needs approval", "user namespaces")
}
