// Package paths says how the paths of files lie to one another.
package paths

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Inside reports whether path is dir or lies under it, going by their names.
func Inside(dir, path string) bool {
	relative, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(relative)
}

// InsideAny reports whether path is [Inside] one of dirs.
func InsideAny(dirs []string, path string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return Inside(dir, path) })
}

// Outermost returns, sorted, those of all that lie in no other. Only they are safe to mount in
// a sandbox: a command could put a link in the place of an inner one.
func Outermost(all []string) (outer []string) {
	// By names, so that "a/b" follows "a" at once, and "a-b" does not come between.
	byNames := func(a, b string) int { return slices.Compare(strings.Split(a, "/"), strings.Split(b, "/")) }
	for _, path := range slices.SortedFunc(slices.Values(all), byNames) {
		if len(outer) == 0 || !Inside(outer[len(outer)-1], path) {
			outer = append(outer, path)
		}
	}
	return outer
}

// Resolve follows the links in as much of an absolute path as exists. It leaves any other as it is.
func Resolve(path string) string {
	if !filepath.IsAbs(path) {
		return path
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil || path == "/" {
		return resolved
	}
	path = filepath.Clean(path)
	return filepath.Join(Resolve(filepath.Dir(path)), filepath.Base(path))
}

// Same reports whether two paths name one file, however they are spelled.
func Same(a, b string) bool {
	if a == b {
		return true
	}
	first, errFirst := os.Stat(a)
	second, errSecond := os.Stat(b)
	return errFirst == nil && errSecond == nil && os.SameFile(first, second)
}

// From returns path as it is if it is absolute, and otherwise as seen from dir.
func From(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

// Glob returns the paths below dir that match a well-formed pattern. Unlike with
// [filepath.Glob], a [ or * in the name of dir is no part of the pattern.
func Glob(dir, pattern string) []string {
	found, _ := fs.Glob(os.DirFS(dir), pattern) // It fails only for a malformed pattern.
	for i, name := range found {
		found[i] = filepath.Join(dir, name)
	}
	return found
}
