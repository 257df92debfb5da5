package sandbox

import (
	"os"
	"path/filepath"
	"strings"
	"unicode"
)

// inRepository reports whether target is or lies in a .git. One file can have many
// names, so the workspace's own is known by what it is. One that is nested, or is
// not there yet, is known by any name that a file system may take for ".git".
func (b Bounds) inRepository(target string) bool {
	for path := target; path != filepath.Dir(path); path = filepath.Dir(path) {
		if SameFile(path, b.repository) || namedGit(path) && Inside(b.Workspace, path) {
			return true
		}
	}
	return false
}

// namedGit ignores case, and the invisible characters that HFS+ does.
func namedGit(path string) bool {
	visible := strings.FieldsFunc(filepath.Base(path), func(r rune) bool { return unicode.Is(unicode.Cf, r) })
	return strings.EqualFold(strings.Join(visible, ""), ".git")
}

// SameFile reports whether two paths name one file, however they are spelled.
func SameFile(a, b string) bool {
	if a == b {
		return true
	}
	first, errFirst := os.Stat(a)
	second, errSecond := os.Stat(b)
	return errFirst == nil && errSecond == nil && os.SameFile(first, second)
}
