package rules

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/paths"
)

// A Path is a rule about files.
type Path struct {
	Kind Kind
	// Readable is set if only writing is restricted.
	Readable bool
	// CommandsOnly is set if the rule was made for a sandbox, and not for file tools.
	CommandsOnly bool

	glob glob
	// unless takes back a match of the very same path, and open lists paths that stay
	// as they are inside a match.
	unless []glob
	open   []string
	// reason names the rule and its file.
	reason string
}

// Pattern returns the rule's absolute pattern in gitignore's syntax. It is not exact if
// the rule has exceptions; Matches then lists what it covers.
func (p Path) Pattern() (pattern string, exact bool) {
	pattern = p.glob.String()
	if len(p.glob) == 0 {
		pattern += anyDepth
	}
	return pattern, len(p.unless)+len(p.open) == 0
}

// addPath adds a rule, for the user's checkout and the worktree alike.
func (s *Set) addPath(p Path, file File, text string) {
	s.state(p.Kind, file, text)
	p.reason = fmt.Sprintf("%q in %s", text, s.place.InOrigin(file.Path))
	var unless []glob
	for _, g := range p.unless {
		unless = append(unless, s.spellings(g)...)
	}
	p.unless = unless
	for _, p.glob = range s.spellings(p.glob) {
		if !slices.ContainsFunc(s.Paths, func(other Path) bool { return other.reason == p.reason && slices.Equal(other.glob, p.glob) }) {
			s.Paths = append(s.Paths, p)
		}
	}
}

// spellings returns g, and the globs that mean the same files by other paths.
func (s *Set) spellings(g glob) []glob {
	all := slices.CompactFunc([]glob{g, g.resolved()}, slices.Equal)
	if s.place.copy != "" {
		for _, spelling := range all {
			rests := spelling.at(s.place.original)
			if (Path{glob: spelling}).covers(s.place.original) {
				rests = cursor{nil}
			}
			for _, rest := range rests {
				all = append(all, newGlob(s.place.copy, strings.Join(rest, "/")))
			}
		}
	}
	return all
}

// matchesAt reports whether the rule takes effect at path, given its cursor there.
func (p Path) matchesAt(c cursor, path string) bool {
	return c.matched() && !slices.ContainsFunc(p.unless, func(g glob) bool { return g.at(path).matched() })
}

func (p Path) covers(target string) bool {
	if paths.InsideAny(p.open, target) {
		return false
	}
	c, path := cursor{p.glob}, "/"
	for _, name := range names(target) {
		if p.matchesAt(c, path) {
			return true
		}
		c, path = c.enter(name), filepath.Join(path, name)
	}
	return p.matchesAt(c, path)
}

// Forbids names a rule of some kinds against reading, or writing, target. It returns ""
// if there is none. The target has no links in it.
func (s *Set) Forbids(kind Kind, target string, write bool) string {
	for _, p := range s.Paths {
		if p.Kind&kind != 0 && (write || !p.Readable) && p.covers(target) {
			return p.reason
		}
	}
	return ""
}
