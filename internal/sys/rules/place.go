package rules

import (
	"path/filepath"
	"slices"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/git"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/paths"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// A Place is where a session works. Its paths have no links in them.
type Place struct {
	Workspace string
	// copy is the top of a worktree, and original is what that stands in for.
	// Both are "" outside a worktree.
	copy, original string
}

// Locate returns the place of a session.
func Locate(spec driver.Spec) Place {
	p := Place{Workspace: paths.Resolve(spec.Workspace)}
	if spec.Origin == "" {
		return p
	}
	p.copy, p.original = p.Workspace, paths.Resolve(spec.Origin)
	for top := git.Top(p.copy); filepath.Base(p.copy) == filepath.Base(p.original); {
		if p.copy == top && !inRepository(filepath.Dir(top)) || p.copy == "/" {
			break
		}
		p.copy, p.original = filepath.Dir(p.copy), filepath.Dir(p.original)
	}
	return p
}

// InOrigin returns the path in the user's checkout that a path in the worktree stands
// in for. It leaves any other as it is.
func (p Place) InOrigin(path string) string {
	if p.copy == "" || !paths.Inside(p.copy, path) {
		return path
	}
	return filepath.Join(p.original, path[len(p.copy):])
}

// governing lists the directories whose settings restrict the workspace or its callers', the
// user's checkout first. A repository within another, which a child could make, escapes nothing.
func (p Place) governing(home string, callers []string) (dirs []string) {
	for _, workspace := range append([]string{p.InOrigin(p.Workspace), p.Workspace}, callers...) {
		var above []string
		outermost := 1
		for dir := workspace; dir != home && !slices.Contains(above, dir); dir = filepath.Dir(dir) {
			if above = append(above, dir); git.IsTop(dir) {
				outermost = len(above)
			}
		}
		above = above[:min(outermost, len(above))]
		for _, dir := range slices.Backward(above) {
			if !slices.Contains(dirs, dir) {
				dirs = append(dirs, dir)
			}
		}
	}
	return dirs
}

// tops are the workspace's repository and, for a worktree, the user's checkout.
func (p Place) tops() []string {
	return slices.Compact([]string{git.Top(p.InOrigin(p.Workspace)), git.Top(p.Workspace)})
}

// callerTops are the repositories of the agents above the session, unless it is in them itself.
// What holds the home is no project, and is too large to search.
func (s *Set) callerTops() (tops []string) {
	for _, dir := range s.spec.CallerDirs {
		if top := git.Top(dir); !paths.Inside(top, s.home()) && !slices.Contains(s.place.tops(), top) && !slices.Contains(tops, top) {
			tops = append(tops, top)
		}
	}
	return tops
}

// Dirs lists the directories from the repository's root down to workspace.
// Outside a repository, that is workspace alone.
func Dirs(workspace string) []string {
	var dirs []string
	for dir := workspace; ; dir = filepath.Dir(dir) {
		if dirs = slices.Insert(dirs, 0, dir); git.IsTop(dir) {
			return dirs
		}
		if dir == filepath.Dir(dir) {
			return []string{workspace}
		}
	}
}

func inRepository(dir string) bool { return git.IsTop(git.Top(dir)) }
