package policy

import (
	"math"

	"github.com/dsh-gateway/dsh-gateway/internal/core/fault"
	"github.com/dsh-gateway/dsh-gateway/internal/core/home"
	"github.com/dsh-gateway/dsh-gateway/internal/core/task"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/paths"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// An Authority is a caller with what it may do at this moment.
type Authority struct {
	Caller
	// Self is the caller's own record, or nil for a root.
	Self *task.Child
	Home home.Dir
}

// Own returns the descriptor that bounds the caller. Nothing bounds a root but the
// settings.
func (a Authority) Own() task.Descriptor {
	if a.Self == nil {
		return task.Descriptor{Permission: driver.FullAccess, Cap: math.MaxInt}
	}
	return a.Self.Descriptor
}

// A Cap is the greatest depth that is allowed at or below a child.
type Cap struct {
	Depth int
	// Chosen is set if it no longer follows the global setting down.
	Chosen bool
}

// MayDelegate judges the depth of a new child, and returns its cap. Only at the top of
// a tree can asked, which may be nil, raise that.
func (a Authority) MayDelegate(depth int, asked *int, maxDepth int) (Cap, error) {
	limit := Cap{Depth: a.Own().CapNow(maxDepth), Chosen: a.Own().CapChosen}
	if atRoot := depth == 1; asked != nil && (atRoot || *asked < limit.Depth) {
		limit = Cap{Depth: *asked, Chosen: limit.Chosen || atRoot}
	}
	if depth > limit.Depth && limit.Depth >= 0 {
		return Cap{}, driver.Errorf(driver.CodeDepthExceeded,
			"the child would have depth %d, and maxDepth is %d; do the work without delegating, or have the user raise maxDepth", depth, limit.Depth)
	}
	return limit, nil
}

// MayStart judges a new child, a fork or a fallback.
func (a Authority) MayStart(d task.Descriptor) error {
	if a.Role == Child && d.Request.Trace != "" && (!a.IsWorkflow() || d.Request.Trace != a.Own().Request.Trace) {
		return refuse("a trace is written outside your permission, so a child cannot ask for one; start it without")
	}
	return a.mayEmploy(d)
}

// MaySend judges a message to a child, or its resume. To give a child work is to use
// its permission, so the caller must be one who could start it now.
func (a Authority) MaySend(child task.Child) error {
	if a.Role != Person && (child.Parent != a.ID || child.Mode != task.Continuable && child.Mode != task.Workflow) {
		return refuse("%s is not a continuable child of your own; message one that is, or start a new child", child.ID)
	}
	if child.Unreadable != nil {
		return fault.NotResumable(child.ID, child.Unreadable)
	}
	return a.mayEmploy(child.Descriptor)
}

// mayEmploy refuses a child that could do what the caller may not.
func (a Authority) mayEmploy(d task.Descriptor) error {
	for _, bounds := range a.Bounds {
		if err := bounds.allow(d); err != nil {
			return err
		}
	}
	if err := a.mayLendServers(d); err != nil {
		return err
	}
	if err := a.mayHandOn(d); err != nil {
		return err
	}
	switch own := a.Own(); {
	case driver.FullAccess.Within(own.Permission):
	case !d.Permission.Within(own.Permission):
		return refuse("your permission is %s, so you cannot give work to a child that is %s; start one that has no more than you, from a provider that enforces it",
			own.Permission, d.Permission)
	case d.Request.Network && !own.Request.Network:
		return refuse("you have no network access, so your child cannot have it; start one without")
	case d.Permission != driver.ReadOnly && !paths.Inside(own.Request.Workspace, d.Origin()):
		return refuse("a child that writes must work inside your workspace, %s", own.Request.Workspace)
	}
	if a.keepsToWorktrees() && d.Permission != driver.ReadOnly && d.Worktree == nil {
		return refuse("this workflow was told to work in worktrees, so a child that writes needs one")
	}
	if a.Role != Person && d.Permission == driver.WorkspaceWrite && a.reachesHome(d.Origin()) {
		return refuse("a child that writes in %s could change the gateway's own settings in %s; name the project's directory", d.Origin(), a.Home.Real)
	}
	return nil
}

// MayApply judges bringing in the change of a child that was asked to work in origin.
// MayChange then judges each file.
func (a Authority) MayApply(child, origin string) error {
	if a.Own().Permission == driver.ReadOnly {
		return refuse("your permission is read-only, so you cannot apply a change; give the child's id in your answer")
	}
	if a.keepsToWorktrees() {
		return refuse("this workflow was told to work in worktrees, so it cannot apply a change; return the child's id, %s", child)
	}
	for _, bounds := range a.Bounds {
		if bounds.readOnly() {
			return refuse("your agents may only read, so you cannot apply a change; ask the user to apply that of %s", child)
		}
		if err := bounds.allowWriting(origin); err != nil {
			return err
		}
	}
	return nil
}

// MayChange judges one file of an apply. An agent may change only what lies in origin,
// and a child only what its own permission covers.
func (a Authority) MayChange(origin, path string) error {
	own := a.Own()
	mine := driver.FullAccess.Within(own.Permission) || paths.Inside(own.Request.Workspace, path)
	bounded := a.Role != Person || a.Bounds != nil
	if bounded && (!mine || !paths.Inside(origin, path) || a.reachesHome(path)) {
		return refuse("nothing was applied: the change includes %q, which is outside where you may write; ask the user to apply it", path)
	}
	return nil
}

// reachesHome reports whether writing at or below path could change the gateway's
// own files. The worktree that the caller works in is not one of them.
func (a Authority) reachesHome(path string) bool {
	if owner := a.Home.TreeOwner(path); a.Self != nil && owner != "" && owner == a.Home.TreeOwner(a.Self.Workspace) {
		return false
	}
	return paths.Inside(path, a.Home.Real) || paths.Inside(a.Home.Real, path)
}
