package environ

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/paths"
)

// Checkout names the variable that tells a child in a worktree where the user's checkout is.
const Checkout = "DSH_GATEWAY_CHECKOUT"

// LookPath finds a program on env's PATH. It passes over relative directories, where a
// repository could plant one, and tries those in the project last, as a child could.
func LookPath(env []string, name string) (string, error) {
	if strings.Contains(name, "/") {
		return exec.LookPath(name)
	}
	having := slices.DeleteFunc(filepath.SplitList(Get(env, "PATH")), func(dir string) bool {
		_, err := exec.LookPath(filepath.Join(dir, name))
		return err != nil || !filepath.IsAbs(dir)
	})
	if len(having) == 0 {
		return "", fmt.Errorf("%s: %w", name, exec.ErrNotFound)
	}
	if len(having) > 1 { // It is slow to tell which are in the project.
		outside, inside := splitDirs(env, having)
		having = append(outside, inside...)
	}
	return filepath.Join(having[0], name), nil
}

// OutsidePath returns env's PATH without the project's directories, and reports whether it had any.
func OutsidePath(env []string) (path string, narrowed bool) {
	outside, inside := splitDirs(env, filepath.SplitList(Get(env, "PATH")))
	return strings.Join(outside, string(filepath.ListSeparator)), len(inside) > 0
}

// Runtimes were seen to run these programs by name, outside their sandboxes. The first
// kind starts the project's programs too, and so needs the whole PATH.
var (
	launchers = []string{"bwrap", "env", "git", "node"}
	informers = []string{"getconf", "id", "lsb_release"}
)

// Pin is for a runtime that shares one PATH with its commands. If that leads into the project,
// Pin returns an entry which puts the runtime's helpers from outside first. It keeps them in scratch.
func Pin(env []string, scratch string) ([]string, error) {
	outside, narrowed := OutsidePath(env)
	if !narrowed {
		return nil, nil
	}
	dir, err := os.MkdirTemp(scratch, "bin")
	if err != nil {
		return nil, err
	}
	for _, name := range launchers {
		if path, missing := LookPath([]string{"PATH=" + outside}, name); missing == nil {
			err = errors.Join(err, os.Symlink(path, filepath.Join(dir, name)))
		}
	}
	for _, name := range informers {
		script := fmt.Sprintf("#!/bin/sh\nPATH=%s\nexec %s \"$@\"\n", Quote(outside), name)
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), []byte(script), 0o700))
	}
	return []string{"PATH=" + dir + string(filepath.ListSeparator) + Get(env, "PATH")}, err
}

// splitDirs sets apart the directories that are relative or lie in the project, as an active .venv does.
func splitDirs(env, dirs []string) (outside, inside []string) {
	projects := []string{project(env, Get(env, "PWD")), project(env, Get(env, Checkout))}
	for _, dir := range dirs {
		if !filepath.IsAbs(dir) || slices.ContainsFunc(projects, func(project string) bool { return holds(project, dir) }) {
			inside = append(inside, dir)
		} else {
			outside = append(outside, dir)
		}
	}
	return outside, inside
}

// project returns the outermost checkout around dir, or else dir. One that holds the
// user's home does not count: whoever writes there has no need of PATH.
func project(env []string, dir string) (top string) {
	for at := dir; filepath.IsAbs(at) && at != filepath.Dir(at) && !holds(at, Get(env, "HOME")); at = filepath.Dir(at) {
		if _, err := os.Lstat(filepath.Join(at, ".git")); err == nil || top == "" {
			top = at
		}
	}
	return top
}

// holds reports whether path lies in dir, by its name or once links are followed.
func holds(dir, path string) bool {
	return filepath.IsAbs(dir) && (paths.Inside(dir, path) || paths.Inside(paths.Resolve(dir), paths.Resolve(path)))
}
