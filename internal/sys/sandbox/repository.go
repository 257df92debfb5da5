package sandbox

import (
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/paths"
)

// Repository returns where dir's .git leads, or would be.
func Repository(dir string) string {
	path := filepath.Join(dir, ".git")
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}

// inRepository reports whether target is or lies in a .git. One file can have many
// names, so a root's own is known by what it is. One that is nested, or is
// not there yet, is known by any name that a file system may take for ".git".
func (b Bounds) inRepository(target string) bool {
	for path := target; path != filepath.Dir(path); path = filepath.Dir(path) {
		known := slices.ContainsFunc(b.repositories, func(repository string) bool { return paths.Same(path, repository) })
		if known || NamedGit(path) && paths.InsideAny(b.roots, path) {
			return true
		}
	}
	return false
}

// NamedGit reports whether path ends in .git. It ignores case, and the invisible
// characters that HFS+ does.
func NamedGit(path string) bool {
	visible := strings.FieldsFunc(filepath.Base(path), func(r rune) bool { return unicode.Is(unicode.Cf, r) })
	return strings.EqualFold(strings.Join(visible, ""), ".git")
}
