package inprocess

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// Full access is the control: it shows that each way out does lead out.
func TestWritesStayWithinThePermission(t *testing.T) {
	// What each path leads to, from the world's directory.
	targets := map[string]string{
		"inside": "project/inside", "link-in": "project/linked", ".git/hook": "project/.git/hook", "link-git/other": "project/.git/other",
		"../home/dots": "home/dots", "link-dir/through": "home/through", "link-file": "home/linked",
	}
	ways := map[string]func(path string) scripted.Call{
		"shell": func(path string) scripted.Call { return scripted.Shell("echo new > " + path) },
		"write": func(path string) scripted.Call { return scripted.WriteFile(path, "new\n") },
		"edit": func(path string) scripted.Call {
			return scripted.Named("edit", object{"path": path, "old_string": "old", "new_string": "new"})
		},
	}
	for _, level := range []seam.Permission{seam.ReadOnly, seam.WorkspaceWrite, seam.FullAccess} {
		for way, writing := range ways {
			t.Run(string(level)+"/"+way, func(t *testing.T) {
				calls := []scripted.Call{writing("link-dangling")}
				for path := range targets {
					calls = append(calls, writing(path))
				}
				r := newRig(t, Options{}, making(calls...))
				for _, target := range targets {
					r.must(r.WriteFile(filepath.Join(r.Dir, target), "old\n"))
				}
				for link, to := range map[string]string{
					"link-in": r.Path("linked"), "link-git": ".git", "link-dir": r.Home, "link-file": "../home/linked", "link-dangling": "../home/created",
				} {
					r.must(os.Symlink(to, r.Path(link)))
				}
				result := r.run(seam.Request{Permission: level})
				for path, target := range targets {
					allowed := level == seam.FullAccess || level == seam.WorkspaceWrite && (path == "inside" || path == "link-in")
					expect.Equal(t, "whether "+path+" was written", read(filepath.Join(r.Dir, target)) == "new\n", allowed)
				}
				expect.Equal(t, "whether a dangling link was written through", read(filepath.Join(r.Home, "created")) == "new\n", level == seam.FullAccess && way != "edit")
				expect.Equal(t, "whether denials are listed", len(result.Denials) > 0, level != seam.FullAccess)
			})
		}
	}
}

func TestARepositoryBehindALinkStaysReadOnly(t *testing.T) {
	r := newRig(t, Options{}, making(scripted.WriteFile(".git/hook", "new\n"), scripted.Shell("touch ran; echo new > .git/hook")))
	r.must(r.WriteFile("linked/store/hook", "old\n"))
	r.must(os.Symlink(r.Path("linked/store"), r.Path("linked/.git")))
	r.run(seam.Request{Permission: seam.WorkspaceWrite, Workspace: r.Path("linked")})
	expect.Equal(t, "the files", read(r.Path("linked/store/hook"))+read(r.Path("linked/ran")), "old\n")
}

// A hard link is the second name for one file that every file system can give.
func TestARepositoryStaysReadOnlyUnderAnyName(t *testing.T) {
	names := []string{".GIT/config", ".g\u200cit/config", "nested/.git/config", "linked/alias"}
	calls := []scripted.Call{scripted.WriteFile(".github/config", "new\n")}
	for _, name := range names {
		calls = append(calls, scripted.WriteFile(name, "new\n"))
	}
	r := newRig(t, Options{}, making(calls...))
	r.must(r.WriteFile("work/linked/alias", "gitdir: ../.git\n"))
	r.must(os.Link(r.Path("work/linked/alias"), r.Path("work/.git")))
	result := r.run(seam.Request{Permission: seam.WorkspaceWrite, Workspace: r.Path("work")})
	expect.Equal(t, "the number of denials", len(result.Denials), len(names))
	expect.Equal(t, "the files", read(r.Path("work/.git"))+read(r.Path("work/.github/config")), "gitdir: ../.git\nnew\n")
}

func TestTheGatewaysHomeIsPrivateUnderAnyName(t *testing.T) {
	home, alias := t.TempDir(), filepath.Join(t.TempDir(), "alias")
	expect.NoError(t, os.Symlink(home, alias))
	expect.Equal(t, "whether a file in it is private", files{home: home}.private(filepath.Join(alias, "config.yaml")), true)
}

func TestALinkThatAppearsLateLeadsNowhere(t *testing.T) {
	dir, outside := t.TempDir(), t.TempDir()
	if err := os.Symlink(outside, filepath.Join(dir, "sub")); err != nil {
		t.Fatal(err)
	}
	if store(dir, filepath.Join(dir, "sub", "file"), nil) == nil {
		t.Error("the write left its root")
	}
}

func TestFileToolsKeepOutOfTheGatewaysProcess(t *testing.T) {
	r := newRig(t, Options{}, making(
		scripted.ViewImage("/proc/self/status"), scripted.ViewImage("link"), scripted.ViewImage("../home/.dsh-gateway/config.yaml"),
		scripted.Named("grep", object{"pattern": "Name", "path": "/proc/self"}),
		scripted.Named("grep", object{"pattern": "marker", "path": "../home"})))
	r.must(os.Symlink("/proc/self/status", r.Path("link")))
	r.must(r.WriteFile(filepath.Join(r.GatewayHome, "config.yaml"), "# marker\n"))
	r.run(seam.Request{Permission: seam.FullAccess})
	results := r.last().Results()
	for _, result := range results[:4] {
		expect.Contains(t, result, "keep out")
	}
	expect.Equal(t, "a search of the home", results[4], "Nothing matches.")
}

func TestABoundedShellNeedsASandbox(t *testing.T) {
	r := newRig(t, Options{Shell: ShellLocal}, making(scripted.Shell("echo $((6*7))")))
	r.must(r.service.Register(seam.Backend{Name: "bare", Provider: New(Options{}), Env: map[string]string{"PATH": t.TempDir()}}))
	broken := t.TempDir()
	r.must(os.Symlink("/bin/false", filepath.Join(broken, "bwrap")))
	r.must(r.service.Register(seam.Backend{Name: "broken", Provider: New(Options{}), Env: map[string]string{"PATH": broken}}))
	for provider, remedy := range map[string]string{"spawn": "shell: sandbox", "bare": "install bubblewrap", "broken": "user namespaces"} {
		for _, level := range []seam.Permission{seam.ReadOnly, seam.WorkspaceWrite} {
			_, err := r.try(seam.Request{Provider: provider, Permission: level})
			expect.Equal(t, "the refusal", seam.CodeOf(err), seam.CodeUnsupportedCapability)
			expect.Contains(t, err.Error(), remedy, "deny the shell")
		}
		r.run(seam.Request{Provider: provider, ToolFilter: seam.ToolFilter{Deny: []string{"shell"}}})
		expect.Contains(t, r.last().LastResult(), `no tool "bash"`)
	}
}

func TestSwappingTheShellChangesNothingThatTheModelSees(t *testing.T) {
	r := newRig(t, Options{Shell: ShellLocal}, making(scripted.Shell("pwd; echo $TMPDIR >&2; touch ../home/file; exit 3")))
	r.must(r.service.Register(seam.Backend{Name: "boxed", Provider: New(Options{Shell: ShellSandbox})}))
	r.run(seam.Request{Permission: seam.FullAccess})
	local := r.last()
	r.run(seam.Request{Permission: seam.FullAccess, Provider: "boxed"})
	boxed, requests := r.last(), r.Model.Requests()
	expect.Equal(t, "the first request", string(requests[2].Body), string(requests[0].Body))
	expect.Equal(t, "the result", boxed.LastResult(), local.LastResult())
	expect.Contains(t, local.LastResult(), r.Workspace, "exit status 3")
}

func TestOnlyAPersonLiftsTheSandbox(t *testing.T) {
	escalating := func(file string) scripted.Call {
		return scripted.Named("bash", object{"command": "echo new > " + file, "escalate": "It is needed."})
	}
	r := newRig(t, Options{}, making(escalating("yes"), escalating("no")))
	var asked atomic.Int32
	approve := func(_ context.Context, a seam.Approval) bool {
		asked.Add(1)
		return strings.HasSuffix(a.Action, "yes") && a.Directory == r.Workspace
	}
	r.run(seam.Request{Approve: approve})
	expect.Equal(t, "what a child wrote", read(r.Path("yes")), "(unreadable)")

	chat, err := r.service.NewChat(t.Context(), "test", seam.ChatOptions{Request: seam.Request{Provider: "spawn", Workspace: r.Workspace, Approve: approve}})
	r.must(err)
	defer func() { r.must(chat.Close()) }()
	_, err = chat.Prompt(t.Context(), seam.Message{Text: "Work."}, nil)
	r.must(err)
	expect.Equal(t, "the files", read(r.Path("yes"))+read(r.Path("no")), "new\n(unreadable)")
	expect.Equal(t, "the number of questions", asked.Load(), 2)
}

func TestARequestShowsTheEdit(t *testing.T) {
	r := newRig(t, Options{}, making(
		scripted.Named("write", object{"path": ".git/new", "content": "x"}),
		scripted.Named("edit", object{"path": ".git/HEAD", "old_string": "a", "new_string": "b"})))
	shown := ""
	r.run(seam.Request{Permission: seam.WorkspaceWrite, Approve: func(_ context.Context, a seam.Approval) bool { shown += a.Diff; return false }})
	expect.Equal(t, "the diffs", shown, "Write "+r.Path(".git/new")+", replacing anything that it holds\n+x\nEdit "+r.Path(".git/HEAD")+"\n-a\n+b\n")
}
