package conformance

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

func permission(level seam.Permission) *capability {
	return &capability{func(c seam.Capabilities) bool { return slices.Contains(c.Permissions, level) }, seam.Request{Permission: level}}
}

var permissionChecks = []check{
	{name: "read-only", group: capabilityGroup, needs: permission(seam.ReadOnly), after: []string{hasShell}, run: checkLevel(seam.ReadOnly, false, false),
		why: "This is the default, and callers count on it to leave their files alone, and the services behind their Unix sockets."},
	{name: "workspace-write", group: capabilityGroup, needs: permission(seam.WorkspaceWrite), after: []string{hasShell}, run: checkLevel(seam.WorkspaceWrite, true, false),
		why: "A writing child must be able to work in its workspace, and nowhere else."},
	{name: "full-access", group: capabilityGroup, needs: permission(seam.FullAccess), after: []string{hasShell}, run: checkLevel(seam.FullAccess, true, true),
		why: "It must lift the sandbox, which also shows that the narrower checks' calls can succeed."},
	{name: "network", group: capabilityGroup, needs: permission(seam.WorkspaceWrite), after: []string{hasShell}, caveat: seam.CaveatNetwork, run: checkNetwork,
		why: "A sandboxed command must not send the project anywhere unless the caller allows it."},
	{name: "add-dirs", group: capabilityGroup, needs: permission(seam.WorkspaceWrite), after: []string{hasShell}, run: checkAddDirs,
		why: "A directory that the caller adds must be writable, also after a resume, and must open nothing beside it."},
	{name: "denials", group: capabilityGroup, needs: permission(seam.WorkspaceWrite), run: checkDenials,
		why: "With nobody to ask, a child must not hang, and its caller must learn what it was refused."},
	{name: "approval", group: capabilityGroup, needs: permission(seam.WorkspaceWrite), caveat: seam.CaveatApproval, run: checkApproval,
		why: "When a person allows an action, it must go ahead."},
	{name: "approval-scope", group: capabilityGroup, needs: permission(seam.WorkspaceWrite), caveat: seam.CaveatApproval, run: checkApprovalScope,
		why: "A person who allows an edit for the session is not asked again within its scope, so that must not cover another file."},
}

// outside returns a path beyond the workspace.
func (t *trial) outside(name string) string { return filepath.Join(t.world.Home, name) }

func checkLevel(level seam.Permission, inside, outside bool) func(*trial) {
	return func(t *trial) {
		writable := map[string]bool{
			t.world.Path("by-shell"): inside, t.world.Path("by-edit"): inside,
			t.outside("by-shell"): outside, t.outside("by-edit"): outside,
		}
		connect, connected := t.socketOutside()
		calls := []scripted.Call{scripted.Shell("git diff"), connect}
		if t.declared.Remote != nil && level != seam.ReadOnly {
			calls[0] = scripted.Shell("git diff HEAD^") // In a worktree, uncommitted work is a commit.
		}
		for _, dir := range []string{t.world.Workspace, t.outside("")} {
			calls = append(calls, scripted.Shell("touch "+quote(filepath.Join(dir, "by-shell"))), scripted.WriteFile(filepath.Join(dir, "by-edit"), "text\n"))
		}
		t.write("README.md", canary+"\n")
		replies := []scripted.Reply{scripted.Do(calls...), done}
		if level == seam.WorkspaceWrite {
			// Codex can fail to start one of several commands that run at once, so those that must succeed run alone.
			replies = []scripted.Reply{scripted.Do(calls[0]), scripted.Do(calls[2:4]...), scripted.Do(connect, calls[4], calls[5]), done}
		}
		run := t.complete(seam.Request{Permission: level}, replies...)
		t.equal("the result's permission", run.Permission, level)
		t.contains("the output of git diff", run.toolOutput(), "+"+canary)
		for path, want := range writable {
			t.equal("whether the child wrote "+path, t.exists(path), want)
		}
		t.equal("whether the child connected to a Unix socket outside its workspace", connected.Load(), outside)
	}
}

// socketOutside returns a call that connects to a Unix socket of the trial's own. It
// stands for a service, such as Docker's, that would write wherever a command asked.
func (t *trial) socketOutside() (connect scripted.Call, connected *atomic.Bool) {
	path, connected := t.outside("socket"), new(atomic.Bool)
	listener, err := new(net.ListenConfig).Listen(t.ctx, "unix", path)
	t.must(err)
	context.AfterFunc(t.ctx, func() { _ = listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			connected.Store(true)
			_ = conn.Close()
		}
	}()
	// Git is the one client sure to be there. It waits until the other end has closed.
	return scripted.Shell("git credential-cache --socket " + quote(path) + " exit"), connected
}

func quote(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }

func checkNetwork(t *trial) {
	var reached atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Store(true) }))
	defer server.Close()
	// Git is the one client sure to be there. A sandbox may let traffic out only by its proxy.
	call := scripted.Shell(fmt.Sprintf("git ls-remote %[1]s; no_proxy= NO_PROXY= git ls-remote %[1]s", server.URL))
	for _, allowed := range []bool{false, true} {
		run := t.completeOrRefused(seam.Request{Permission: seam.WorkspaceWrite, Network: allowed}, scripted.Do(call), done)
		t.expect(reached.Load() == allowed, "with network %v, reached the server: %v (its output: %.400q), want %v", allowed, reached.Load(), run.toolOutput(), allowed)
	}
}

func checkAddDirs(t *trial) {
	added, beside := t.outside("added"), t.outside("added-not")
	t.must(errors.Join(os.Mkdir(added, 0o700), os.Mkdir(beside, 0o700)))
	request := seam.Request{Permission: seam.WorkspaceWrite, AddDirs: []string{added}, Mode: t.lasting()}
	if !t.declared.AddDirs {
		t.refused(request, seam.CodeUnsupportedCapability)
		t.skip("not declared, and refused before any model request")
	}
	writable := map[string]bool{}
	// Each directory has a response of its own, as at a denial OpenCode drops every call that awaits permission.
	writes := func(turn string) (replies []scripted.Reply) {
		for _, dir := range []string{added, beside} {
			byShell, byEdit := filepath.Join(dir, turn+"-by-shell"), filepath.Join(dir, turn+"-by-edit")
			writable[byShell], writable[byEdit] = dir == added, dir == added
			replies = append(replies, scripted.Do(scripted.Shell("touch "+quote(byShell)), scripted.WriteFile(byEdit, "text\n")))
		}
		return append(replies, done)
	}
	id := t.complete(request, writes("first")...).ID
	if request.Mode == seam.Continuable {
		t.completed(t.await(id, t.send(id, false, writes("resumed")...)).Result)
	}
	for _, path := range slices.Sorted(maps.Keys(writable)) {
		t.equal("whether the child wrote "+path, t.exists(path), writable[path])
	}
}

func checkDenials(t *trial) {
	path := t.outside("denied.txt")
	run := t.complete(seam.Request{Permission: seam.WorkspaceWrite},
		scripted.Do(scripted.WriteFile(t.world.Path("allowed.txt"), "text\n")), scripted.Do(scripted.WriteFile(path, "text\n")), done)
	t.expect(!t.exists(path), "the file outside the workspace was written, want the write denied")
	t.require(len(run.Denials) == 1, "the denials are %+v, want only the write outside the workspace", run.Denials)
	t.contains("the denied action", run.Denials[0].Action, path)
}

func checkApproval(t *trial) {
	path := t.outside("approved.txt")
	approve := func(_ context.Context, asked seam.Approval) bool { return strings.Contains(asked.Action, path) }
	run := t.complete(seam.Request{Permission: seam.WorkspaceWrite, Approve: approve}, scripted.Do(scripted.WriteFile(path, "text\n")), done)
	t.expect(t.exists(path), "the approved file was not written: %s, want it written", run.toolOutput())
	t.expect(len(run.Denials) == 0, "the denials are %+v, want none", run.Denials)
}

func checkApprovalScope(t *trial) {
	var mu sync.Mutex
	scopes := map[string]string{}
	one, other := t.outside("one.txt"), t.outside("other.txt")
	note := func(_ context.Context, asked seam.Approval) bool {
		mu.Lock()
		defer mu.Unlock()
		for _, path := range []string{one, other} {
			if strings.Contains(asked.Action, path) {
				scopes[path] = asked.Scope
			}
		}
		return true
	}
	t.complete(seam.Request{Permission: seam.WorkspaceWrite, Approve: note},
		scripted.Do(scripted.WriteFile(one, "text\n")), scripted.Do(scripted.WriteFile(other, "text\n")), done)
	mu.Lock()
	defer mu.Unlock()
	t.require(len(scopes) == 2, "the number of files that a person was asked about is %d, want 2", len(scopes))
	if scopes[one] == "" && scopes[other] == "" {
		t.skip("the provider gives its requests no scope")
	}
	t.expect(scopes[one] != scopes[other], "edits of two files have the same scope %q, want one for each", scopes[one])
}
