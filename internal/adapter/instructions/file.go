package instructions

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/paths"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/rules"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/sandbox"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/textfile"
)

// A file is one that may hold instructions, or a directory of such.
type file struct {
	path string
	// users marks the user's own, which may link to anything and import it.
	users bool
	// hops counts the imports that led to it.
	hops int
	// scope is set for a rule. It is where the patterns of its paths start.
	scope string
}

var errOutside = errors.New("it leads to a file outside the repository")

// read returns a file's text and where it was found. One that git ignores is
// only in the user's checkout.
func (l *loader) read(f file) (path, text string) {
	if !l.mayLook() {
		return "", ""
	}
	if !exists(f.path) {
		f.path = l.place.InOrigin(f.path)
	}
	info, err := os.Stat(f.path)
	// Most words after an @ name no file.
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || f.hops > 0 && (err != nil || info.IsDir()) {
		return "", ""
	}
	if err == nil {
		text, err = l.content(f, info)
	}
	if err != nil {
		l.notify("%s was left out: %v", f.path, err)
	} else if info.Size() > maxBytes {
		l.notify("%s was cut to its first %d KiB", f.path, maxBytes>>10)
	}
	return f.path, text
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func (l *loader) mayLook() bool {
	if l.looked++; l.looked > maxFiles {
		l.notify("Only the first %d instruction files, imports and skills were looked at", maxFiles)
	}
	return l.looked <= maxFiles
}

func (l *loader) content(f file, info fs.FileInfo) (string, error) {
	if !info.Mode().IsRegular() {
		return "", errors.New("it is not a regular file")
	}
	root, name, err := l.confine(f)
	if err != nil {
		return "", err
	}
	opened, err := os.OpenInRoot(root, name)
	if err != nil {
		return "", err
	}
	defer func() { _ = opened.Close() }()
	data, err := textfile.Read(io.LimitReader(opened, maxBytes), 3*maxBytes) // Decoding can make it longer.
	if slices.Contains(data, 0) {
		return "", errors.New("it is not text")
	}
	return strings.TrimSpace(strings.ReplaceAll(string(data), "\r\n", "\n")), err
}

// confine returns the directory that a file must stay in, and its real name there. A link
// or an import must not show the model what its own tools may not read.
func (l *loader) confine(f file) (root, name string, err error) {
	target, err := filepath.EvalSymlinks(f.path)
	if err != nil || f.users {
		return "/", strings.TrimPrefix(target, "/"), err
	}
	i := slices.IndexFunc(l.tops, func(top string) bool { return paths.Inside(top, target) })
	if i < 0 {
		return "", "", errOutside
	}
	if name, err = filepath.Rel(l.tops[i], target); err != nil || f.hops == 0 && target == f.path {
		return l.tops[i], name, err
	}
	if slices.ContainsFunc(strings.Split(name, "/"), sandbox.NamedGit) {
		return "", "", errOutside
	}
	if rule := l.rules.Forbids(rules.Denials|rules.Asks, target, false); rule != "" {
		return "", "", errors.New("reading it is restricted by " + rule)
	}
	return l.tops[i], name, nil
}

// list returns the entries of a directory, with those that only the user's checkout has.
func (l *loader) list(dir file) (entries []file) {
	var found []string
	for _, path := range slices.Compact([]string{dir.path, l.place.InOrigin(dir.path)}) {
		if info, err := os.Stat(path); err != nil || !info.IsDir() || !l.mayLook() {
			continue
		}
		_, _, err := l.confine(file{path: path, users: dir.users})
		var listed []fs.DirEntry
		if err == nil {
			listed, err = os.ReadDir(path)
		}
		if err != nil {
			l.notify("%s was left out: %v", l.place.InOrigin(path), err)
		}
		for _, entry := range listed {
			found = append(found, entry.Name())
		}
	}
	slices.Sort(found)
	for _, name := range slices.Compact(found) {
		entries = append(entries, file{path: filepath.Join(dir.path, name), users: dir.users})
	}
	return entries
}
