package rules

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/paths"
)

const (
	anyDepth  = "**"
	wildcards = `*?[\`
)

// A glob has a pattern for each name in a path, or anyDepth. It also covers all that is
// below a path that it matches, so the empty one covers everything.
type glob []string

// newGlob returns the glob of a pattern that is relative to dir.
func newGlob(dir, pattern string) glob {
	g := glob(names(filepath.Join(Escape(dir), pattern)))
	g = slices.CompactFunc(g, func(a, b string) bool { return a == anyDepth && b == anyDepth })
	if len(g) > 0 && g[len(g)-1] == anyDepth {
		return g[:len(g)-1]
	}
	return g
}

func names(path string) []string {
	return strings.FieldsFunc(path, func(r rune) bool { return r == '/' })
}

var (
	escaper   = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`, `]`, `\]`)
	unescaper = strings.NewReplacer(`\\`, `\`, `\`, "")
)

// Escape returns the pattern, in gitignore's syntax, that matches only path.
func Escape(path string) string { return escaper.Replace(path) }

func (g glob) String() string { return "/" + strings.Join(g, "/") }

// literal returns the one name that a pattern matches, if it has no wildcard.
func literal(pattern string) (name string, ok bool) {
	name = unescaper.Replace(pattern)
	return name, pattern == Escape(name) || !strings.ContainsAny(pattern, wildcards)
}

// resolved returns g with the links in its fixed beginning followed.
func (g glob) resolved() glob {
	dir := "/"
	for len(g) > 0 {
		name, ok := literal(g[0])
		if !ok {
			break
		}
		dir, g = filepath.Join(dir, name), g[1:]
	}
	return newGlob(paths.Resolve(dir), strings.Join(g, "/"))
}

// matchName ignores case, as Claude Code and some file systems do.
func matchName(pattern, name string) bool {
	if !strings.ContainsAny(pattern, wildcards) {
		return strings.EqualFold(pattern, name)
	}
	matched, _ := path.Match(strings.ToLower(strings.ReplaceAll(pattern, "[!", "[^")), strings.ToLower(name))
	return matched || pattern == name // A malformed pattern stands for itself.
}

// A cursor is what remains of one glob in a directory, on each way of matching so far.
type cursor []glob

func (c cursor) matched() bool {
	return slices.ContainsFunc(c, func(g glob) bool { return len(g) == 0 })
}

// enter returns the cursor of an entry of the directory, on the ways that are not at their end.
func (c cursor) enter(name string) (next cursor) {
	keep := func(rest glob) {
		if !slices.ContainsFunc(next, func(other glob) bool { return len(other) == len(rest) }) {
			next = append(next, rest)
		}
	}
	for _, g := range c {
		if len(g) > 0 && g[0] == anyDepth {
			keep(g)
			g = g[1:]
		}
		if len(g) > 0 && matchName(g[0], name) {
			keep(g[1:])
		}
	}
	return next
}

// at returns what remains of g at an absolute path.
func (g glob) at(path string) cursor {
	c := cursor{g}
	for _, name := range names(path) {
		c = c.enter(name)
	}
	return c
}
