package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/paths"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/rules"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// Restricted is [New], less what the user's and the repository's settings close.
func Restricted(spec driver.Spec, restrictions *rules.Set) (Bounds, error) {
	b, err := New(spec)
	if b.rules = restrictions; err != nil || b.Level == driver.FullAccess {
		return b, err
	}
	b.Network = b.Network && !restrictions.Offline
	b.withheld = restrictions.Withheld()
	b.closed, err = restrictions.Close(rules.Denials)
	return b, err
}

// pins keep a command from moving a closed path away with a directory above it. A
// mount point cannot be renamed, even once a later mount has covered it.
func (b Bounds) pins() (args []string) {
	for _, dir := range b.aboveClosed() {
		args = append(args, "--ro-bind-try", dir, dir)
	}
	return args
}

// aboveClosed lists the directories that a command could rename, and that hold a closed path.
func (b Bounds) aboveClosed() (dirs []string) {
	for _, path := range slices.Concat(b.closed.Hidden, b.closed.ReadOnly) {
		for dir := filepath.Dir(path); dir != "/" && paths.InsideAny(b.roots, filepath.Dir(dir)); dir = filepath.Dir(dir) {
			dirs = append(dirs, dir)
		}
	}
	slices.Sort(dirs)
	return slices.Compact(dirs)
}

// covers are bubblewrap's last arguments, which take back from those before them.
func (b Bounds) covers() (args []string) {
	for _, path := range b.closed.ReadOnly {
		args = append(args, "--ro-bind-try", path, path)
	}
	for _, path := range b.closed.Hidden {
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			args = append(args, "--tmpfs", path, "--remount-ro", path)
		} else if err == nil {
			args = append(args, "--ro-bind", os.DevNull, path)
		}
	}
	return args
}

// withholding goes before the sandbox's program. Bubblewrap's own --unsetenv would not
// do, as a command can read in /proc what bubblewrap was started with.
func (b Bounds) withholding() (args []string) {
	for _, name := range b.withheld {
		args = append(args, "-u", name)
	}
	if args == nil {
		return nil
	}
	return slices.Insert(args, 0, "/usr/bin/env")
}

// seatbeltCovers returns the last rules of a profile, and their parameters.
func (b Bounds) seatbeltCovers() (profile string, parameters []string) {
	deny := func(operations, filter string, paths []string) {
		for _, path := range paths {
			name := "CLOSED" + strconv.Itoa(len(parameters)/2)
			parameters = append(parameters, "-D", name+"="+path)
			profile += fmt.Sprintf(` (deny %s (%s (param %q)))`, operations, filter, name)
		}
	}
	deny("file-read* file-write*", "subpath", b.closed.Hidden)
	deny("file-write*", "subpath", b.closed.ReadOnly)
	deny("file-write-unlink", "literal", b.aboveClosed())
	return profile, parameters
}

// Barred says why a file tool may not read, or write, target. With ask, a person may still allow it.
func (b Bounds) Barred(target string, write bool) (reason string, ask bool) {
	if b.rules == nil {
		return "", false
	}
	if rule := b.rules.Forbids(rules.Denials, target, write); rule != "" {
		return "it is forbidden by " + rule, false
	}
	if paths.InsideAny(b.closed.Hidden, target) {
		return "the settings forbid a link that leads to it", false
	}
	if rule := b.rules.Forbids(rules.Asks, target, write); rule != "" {
		return "it needs approval by " + rule, true
	}
	return "", false
}

// Notices names the restrictions that the bounds do not keep. At full access they hold only file tools.
func (b Bounds) Notices(shell bool) []string {
	if b.Level == driver.FullAccess && shell {
		return b.rules.Notices(0)
	}
	return b.rules.Notices(rules.Denials | rules.Asks)
}
