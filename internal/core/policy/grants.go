package policy

import (
	"path/filepath"
	"slices"

	"github.com/dsh-gateway/dsh-gateway/internal/core/home"
	"github.com/dsh-gateway/dsh-gateway/internal/core/task"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/paths"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/sandbox"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// mayHandOn refuses a child with an added directory or a passed variable that the caller lacks.
func (a Authority) mayHandOn(d task.Descriptor) error {
	own := a.Own()
	// A child's variables are taken from its owner, so even full access does not cover them.
	for _, name := range d.Request.PassEnv {
		if a.Self != nil && !slices.Contains(own.Request.PassEnv, name) {
			return refuse("the variable %s was not passed to you, so your child cannot have it; start one without", name)
		}
	}
	// One further down will not do: the caller could put a link in its place.
	for _, dir := range d.Request.AddDirs {
		if !driver.FullAccess.Within(own.Permission) && dir != own.Request.Workspace && !slices.Contains(own.Request.AddDirs, dir) {
			return refuse("%s is not one of the directories that you were given, so your child cannot write there; start one without", dir)
		}
	}
	return nil
}

// MayAddDir judges a directory that a child in workspace is also to write in, whoever
// asks. All paths are real ones.
func MayAddDir(dir, workspace string, gateway home.Dir, exits []sandbox.Exit) error {
	const remedy = "name a narrower directory, or give the child danger-full-access"
	for _, exit := range append([]sandbox.Exit{{Path: gateway.Real, What: "the gateway's home", Deep: true}}, exits...) {
		if paths.Inside(dir, exit.Path) || exit.Deep && paths.Inside(exit.Path, dir) {
			return refuse("a child that writes in %s could leave its sandbox through %s (%s); %s", dir, exit.What, exit.Path, remedy)
		}
	}
	for path := dir; path != filepath.Dir(path); path = filepath.Dir(path) {
		if sandbox.NamedGit(path) {
			return refuse("a child that writes in %s could leave its sandbox through git's hooks and settings; commit its work yourself, or give it danger-full-access", dir)
		}
	}
	if paths.Inside(dir, workspace) {
		return refuse("a child that writes in %s could put a link in the place of its working directory; have it work in %s instead", dir, dir)
	}
	return nil
}

// MayAddToCopy judges a directory for a child that works in a copy of checkout. What it
// wrote in the checkout itself would be in no diff.
func MayAddToCopy(dir, checkout string) error {
	if paths.Inside(dir, checkout) || paths.Inside(checkout, dir) {
		return refuse("%s would let a child in a worktree change your own checkout; to let it write more of its copy, have it work in %s", dir, checkout)
	}
	return nil
}

// MayFollow judges the links on the way to added directories. One that lies where children
// write would let an earlier child choose what a later one gets.
func MayFollow(links, writable []string) error {
	for _, link := range links {
		if paths.InsideAny(writable, link) {
			return refuse("%s is a link that a child could have made; to add the directory that it leads to, give that one's own path", link)
		}
	}
	return nil
}
