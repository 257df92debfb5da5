package sandbox

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/disk"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/paths"
)

const (
	// A part of an agent's state that is past either limit is taken for its history.
	maxCopiedFiles, maxCopiedBytes = 2000, 32 << 20
	// maxShadowed bounds the files of another program's directory that are linked one by one.
	maxShadowed = 200
)

// A Home stands in for the user's, so that an agent can write its state where no other
// run of it will look. The agent's own files are copies. All others are links, through
// which the sandbox lets it read and not write.
type Home struct {
	// Dir is where it is kept.
	Dir string
	// Env names the user's own.
	Env []string
	// Owns reports whether a path among the user's settings is the agent's.
	Owns func(path string) bool
	// Variables, if they are set, name more directories of the agent's.
	Variables []string
}

// A place is a directory that a variable names, and the name of its stand-in.
type place struct {
	variable, original, name string
	owned                    bool
}

// shelves are the directories of a home in which each program has one of its own.
var shelves = []string{".cache", ".config", ".local", ".local/share", ".local/state", "Library", "Library/Application Support", "Library/Caches"}

func (h Home) places() (places []place) {
	for _, variable := range slices.Concat([]string{"HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME"}, h.Variables) {
		if dir := environ.Get(h.Env, variable); filepath.IsAbs(dir) {
			places = append(places, place{variable, paths.Resolve(dir), strings.ToLower(variable), slices.Contains(h.Variables, variable)})
		}
	}
	return places
}

// A kind says what stands in for one of the user's files or directories.
type kind int

const (
	linked   kind = iota
	shelf         // a directory, of which each entry has a kind of its own
	owned         // a copy
	shadowed      // directories that hold links, as an agent may keep its state under any name
)

// survey visits what is in each place, parents first. name is relative to Dir.
func (h Home) survey(visit func(original, name string, k kind) error) error {
	var list func(dir, name string) error
	list = func(dir, name string) error {
		errs := []error{visit(dir, name, shelf)}
		entries, _ := os.ReadDir(dir) // The agent could not read it either.
		for _, entry := range entries {
			original, name := filepath.Join(dir, entry.Name()), filepath.Join(name, entry.Name())
			if k := h.kindOf(original, name); k == shelf {
				errs = append(errs, list(original, name))
			} else {
				errs = append(errs, visit(original, name, k))
			}
		}
		return errors.Join(errs...)
	}
	var errs []error
	for _, p := range h.places() {
		if p.owned {
			errs = append(errs, visit(p.original, p.name, owned))
		} else {
			errs = append(errs, list(p.original, p.name))
		}
	}
	return errors.Join(errs...)
}

func (h Home) kindOf(original, name string) kind {
	inHome, _ := strings.CutPrefix(name, "home/")
	switch {
	case slices.Contains(shelves, inHome):
		return shelf
	case name != inHome && !strings.ContainsRune(inHome, '/') && inHome[0] != '.', // The user's own work.
		inHome == ".dsh-gateway", paths.Inside(paths.Resolve(original), paths.Resolve(h.Dir)):
		return linked
	case h.Owns(original):
		return owned
	case strings.HasPrefix(inHome, "Library/"): // macOS asks the user before it lets a program look.
		return linked
	}
	return shadowed
}

// originals lists the agent's own files and directories, with no links in their paths.
func (h Home) originals() (found []string) {
	_ = h.survey(func(original, _ string, k kind) error { // Only a visit can fail.
		if k == owned {
			found = append(found, paths.Resolve(original))
		}
		return nil
	})
	return found
}

func (h Home) made() bool {
	_, err := os.Stat(h.Dir)
	return err == nil
}

// make makes the home anew. What is hidden is never copied, so the sandbox still covers it.
func (h Home) make(hidden []string) error {
	if err := errors.Join(disk.RemoveAll(h.Dir), os.MkdirAll(h.Dir, 0o700)); err != nil {
		return err
	}
	return h.survey(func(original, name string, k kind) error {
		to := filepath.Join(h.Dir, name)
		switch from := paths.Resolve(original); {
		case k == shelf:
			return os.Mkdir(to, 0o700)
		case k == owned:
			return copyState(from, to, hidden)
		case k == shadowed && fits(from, maxShadowed, -1):
			return mirror(from, to, hidden, os.Symlink)
		}
		return os.Symlink(original, to)
	})
}

// copyState copies an agent's file or directory. A part that is too large starts empty,
// unless it is a program.
func copyState(from, to string, hidden []string) error {
	entries, err := os.ReadDir(from)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return os.Mkdir(to, 0o700)
	case err != nil || paths.InsideAny(hidden, from):
		return mirror(from, to, hidden, copyFile)
	}
	errs := []error{os.Mkdir(to, 0o700)}
	for _, entry := range entries {
		from, to := paths.Resolve(filepath.Join(from, entry.Name())), filepath.Join(to, entry.Name())
		switch info, err := os.Stat(from); {
		case err != nil: // It has just gone, or leads nowhere.
		case entry.Name() == "node_modules", entry.Name() == "bin", !info.IsDir() && info.Mode()&0o100 != 0:
			errs = append(errs, os.Symlink(from, to))
		case fits(from, maxCopiedFiles, maxCopiedBytes):
			errs = append(errs, mirror(from, to, hidden, copyFile))
		case info.IsDir():
			errs = append(errs, os.Mkdir(to, 0o700))
		}
	}
	return errors.Join(errs...)
}

// fits reports whether a tree is within both limits. Negative bytes are no limit.
func fits(tree string, files int, bytes int64) bool {
	counted, tooLarge := bytes >= 0, errors.New("too large")
	return filepath.WalkDir(tree, func(_ string, entry fs.DirEntry, _ error) error {
		if counted && entry != nil {
			if info, err := entry.Info(); err == nil {
				bytes -= info.Size()
			}
		}
		if files--; files < 0 || counted && bytes < 0 {
			return tooLarge
		}
		return nil
	}) == nil
}

// mirror makes the directories of a tree, and has file make each regular file. Anything
// else is linked.
func mirror(from, to string, hidden []string, file func(from, to string) error) error {
	info, err := os.Lstat(from)
	switch {
	case err != nil || paths.InsideAny(hidden, from):
	case info.Mode().IsRegular():
		return file(from, to)
	case info.IsDir():
		entries, _ := os.ReadDir(from) // The agent could not read it either.
		errs := []error{os.Mkdir(to, 0o700)}
		for _, entry := range entries {
			errs = append(errs, mirror(filepath.Join(from, entry.Name()), filepath.Join(to, entry.Name()), hidden, file))
		}
		return errors.Join(errs...)
	}
	return os.Symlink(from, to)
}

func copyFile(from, to string) error { return copyWith(os.OpenFile, from, to) }

func copyWith(open func(string, int, fs.FileMode) (*os.File, error), from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return nil //nolint:nilerr // It has just gone, or the agent could not read it either.
	}
	defer func() { _ = source.Close() }()
	info, err := source.Stat()
	if err != nil {
		return err
	}
	target, err := open(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm()|0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return cmp.Or(err, target.Close())
}

var loginFile = regexp.MustCompile(`(?i)^[^.]*\.?[^.]*(auth|cred|token|login)[^.]*(\.(json|ya?ml|toml))?$`)

// renewLogins brings in those that the user has saved since they were copied. The agent
// may have put a link anywhere by now, so nothing is written but through a root.
func (h Home) renewLogins(hidden []string) error {
	root, err := os.OpenRoot(h.Dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	return h.survey(func(original, name string, k kind) (err error) {
		if k != owned {
			return nil
		}
		entries, _ := os.ReadDir(original) // A file has none.
		for _, entry := range entries {
			from, to := paths.Resolve(filepath.Join(original, entry.Name())), filepath.Join(name, entry.Name())
			theirs, gone := os.Stat(from)
			if gone != nil || !theirs.Mode().IsRegular() || !loginFile.MatchString(entry.Name()) || paths.InsideAny(hidden, from) {
				continue
			}
			if ours, gone := root.Lstat(to); gone == nil && theirs.ModTime().After(ours.ModTime()) {
				err = errors.Join(err, root.Remove(to), copyWith(root.OpenFile, from, to))
			}
		}
		return err
	})
}
