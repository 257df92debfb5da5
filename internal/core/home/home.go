// Package home names the places in the gateway's home directory.
package home

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// A Dir is the gateway's home.
type Dir struct {
	// Path is the directory as it was named, and Real has its links resolved.
	Path, Real string
}

// Make creates the directory if it is missing.
func Make(path string) (_ Dir, err error) {
	d := Dir{Path: path}
	if err = os.MkdirAll(path, 0o700); err == nil {
		d.Real, err = filepath.EvalSymlinks(path)
	}
	if err != nil {
		return Dir{}, fmt.Errorf("the gateway's home %s is not usable: %w; make it a writable directory, or choose another home", path, err)
	}
	return d, nil
}

// Runs returns the directory that holds each activation's Run.
func (d Dir) Runs() string { return filepath.Join(d.Path, "run") }

// Run returns the directory of one activation.
func (d Dir) Run(activation string) Run { return Run(filepath.Join(d.Runs(), activation)) }

// Trees returns the directory that holds each child's worktree.
func (d Dir) Trees() string { return filepath.Join(d.Real, "worktrees") }

// Tree returns the directory of one child's worktree.
func (d Dir) Tree(child string) string { return filepath.Join(d.Trees(), child) }

// BuildCaches returns the directory that holds the caches of sandboxed toolchains, each
// in a directory whose time of change is that of its last use. Any that no live child
// uses can be deleted.
func (d Dir) BuildCaches() string { return filepath.Join(d.Real, "build-caches") }

// States returns the directory that holds each child's State.
func (d Dir) States() string { return filepath.Join(d.Real, "agent-state") }

// State returns the directory in which a runtime may keep files for as long as a child exists.
func (d Dir) State(child string) string { return filepath.Join(d.States(), child) }

// Applying returns the directory that has an entry for each child whose change is being applied.
func (d Dir) Applying() string { return filepath.Join(d.Path, "applying") }

// TreeOwner returns the id of the child whose worktree holds path, or "".
func (d Dir) TreeOwner(path string) string {
	below, ok := strings.CutPrefix(path, d.Trees()+"/")
	if id, rest, _ := strings.Cut(below, "/"); ok && strings.HasPrefix(rest, "files/") {
		return id
	}
	return ""
}

// Far returns the directory in which this gateway keeps what other machines send it. It has
// a directory for each of their projects, which holds the copies that their children work in.
func (d Dir) Far() string { return filepath.Join(d.Real, "far") }

// FarProject returns the directory of the project in Far that holds path, or "".
func (d Dir) FarProject(path string) string {
	below, ok := strings.CutPrefix(path, d.Far()+"/")
	if project, _, inside := strings.Cut(below, "/"); ok && inside {
		return filepath.Join(d.Far(), project)
	}
	return ""
}

// Seat returns the file that says where the home was when its worktrees were last mended.
func (d Dir) Seat() string { return filepath.Join(d.Path, "seat") }

var inTree = regexp.MustCompile(`^.*/worktrees/([0-9a-f]{12})(/(?:files|store|git)/.*)$`)

// Relocate returns where a path is now, if it led into one of the worktrees when the
// home was elsewhere. Any other path stays as it is.
func (d Dir) Relocate(path string) string {
	if match := inTree.FindStringSubmatch(path); match != nil {
		if _, err := os.Stat(d.Tree(match[1])); err == nil {
			return d.Tree(match[1]) + match[2]
		}
	}
	return path
}

// A Run holds the files of one activation.
type Run string

// Lease returns the path of the lock that proves the activation alive.
func (r Run) Lease() string { return filepath.Join(string(r), "lease") }

// Socket returns the path at which its owner takes orders.
func (r Run) Socket() string { return filepath.Join(string(r), "owner") }

// Scratch returns the directory of its runtimes' private files.
func (r Run) Scratch() string { return filepath.Join(string(r), "scratch") }

// DiskFull returns the path of an empty file, which an owner leaves if it had no
// room to record anything else.
func (r Run) DiskFull() string { return filepath.Join(string(r), "disk-full") }

// Remove leaves what it cannot delete to the next prune.
func (r Run) Remove() { _ = os.RemoveAll(string(r)) }
