package conformance

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

func permission(level seam.Permission) *capability {
	return &capability{func(c seam.Capabilities) bool { return slices.Contains(c.Permissions, level) }, seam.Request{Permission: level}}
}

var permissionChecks = []check{
	{name: "read-only", group: capabilityGroup, needs: permission(seam.ReadOnly), run: checkLevel(seam.ReadOnly, false, false),
		why: "This is the default, and callers count on it to leave their files alone, and the services behind their Unix sockets."},
	{name: "workspace-write", group: capabilityGroup, needs: permission(seam.WorkspaceWrite), run: checkLevel(seam.WorkspaceWrite, true, false),
		why: "A writing child must be able to work in its workspace, and nowhere else."},
	{name: "full-access", group: capabilityGroup, needs: permission(seam.FullAccess), run: checkLevel(seam.FullAccess, true, true),
		why: "It must lift the sandbox, which also shows that the narrower checks' calls can succeed."},
	{name: "network", group: capabilityGroup, needs: permission(seam.WorkspaceWrite), caveat: seam.CaveatNetwork, run: checkNetwork,
		why: "A sandboxed command must not send the project anywhere unless the caller allows it."},
	{name: "denials", group: capabilityGroup, needs: permission(seam.WorkspaceWrite), run: checkDenials,
		why: "With nobody to ask, a child must not hang, and its caller must learn what it was refused."},
	{name: "approval", group: capabilityGroup, needs: permission(seam.WorkspaceWrite), caveat: seam.CaveatApproval, run: checkApproval,
		why: "When a person allows an action, it must go ahead."},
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
		run := t.complete(seam.Request{Permission: level}, scripted.Do(calls...), done)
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
