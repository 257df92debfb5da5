package sandbox

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/paths"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/rules"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// Around is [Restricted] for a whole agent instead of one command. An agent must reach
// its model and keep its state, so at either level it has the network, a temporary
// directory and its home. settings are paths in the workspace that stay read-only.
func Around(spec driver.Spec, restrictions *rules.Set, home Home, settings []string) (Bounds, error) {
	b, err := Restricted(spec, restrictions)
	if err != nil {
		return b, err
	}
	if spec.Resume == nil || !home.made() {
		err = home.make(b.closed.Hidden)
	} else {
		err = home.renewLogins(b.closed.Hidden)
	}
	if err != nil {
		return b, fmt.Errorf("cannot prepare the agent's own home: %w", err)
	}
	if b.home, err = filepath.EvalSymlinks(home.Dir); err != nil {
		return b, err
	}
	b.moved = map[string]string{"XDG_RUNTIME_DIR": b.Temp}
	for _, p := range home.places() {
		b.moved[p.variable] = filepath.Join(b.home, p.name)
	}
	if b.Level != driver.WorkspaceWrite {
		b.cache = filepath.Join(b.Temp, "cache") // The agent may be started by npx or uvx.
		return b, nil
	}
	for _, path := range settings {
		if path = paths.Resolve(path); paths.InsideAny(b.roots, path) {
			b.closed.ReadOnly = append(b.closed.ReadOnly, path)
		}
	}
	return b, b.spare(home)
}

// spare fails if the agent could write the originals of its state.
func (b Bounds) spare(home Home) error {
	originals := home.originals()
	for _, root := range b.roots {
		holds := func(path string) bool {
			return paths.Inside(root, path) || root != b.Workspace && paths.Inside(path, root)
		}
		exposed := ""
		if i := slices.IndexFunc(originals, holds); i >= 0 {
			exposed = originals[i]
		}
		for _, p := range home.places() {
			if paths.Inside(root, p.original) {
				exposed = cmp.Or(exposed, p.original)
			}
		}
		if exposed != "" {
			return driver.Errorf(driver.CodeInvalidRequest,
				"to write in %s is to change %s, from which the agent loads settings when you run it yourself; choose another directory", root, exposed)
		}
	}
	return nil
}

// Private reports whether target, a path with no links in it, is one that only a
// confined agent itself will ever read.
func (b Bounds) Private(target string) bool {
	return b.home != "" && paths.InsideAny([]string{b.home, b.Temp}, target)
}

// variables are those that a command gets if it can write anywhere.
func (b Bounds) variables(env []string) map[string]string {
	variables := Toolchains(env, b.Workspace, b.cache, b.Temp)
	maps.Copy(variables, b.moved)
	return variables
}

// mounts are the directories that a command can write in, apart from its cache.
func (b Bounds) mounts() (dirs []string) {
	if b.Level == driver.WorkspaceWrite {
		dirs = b.writable()
	} else if b.home != "" {
		dirs = []string{b.Temp}
	}
	if b.home != "" {
		dirs = append(dirs, b.home)
	}
	return dirs
}
