package rules

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/paths"
)

const (
	// maxClosed is about what fits into a sandbox's command line.
	maxClosed = 1000
	// maxSearched bounds the entries that are looked at outside the repository.
	maxSearched = 20_000
)

// Closed lists existing files and directories, by paths that have no links in them.
type Closed struct {
	// Hidden may be neither read nor written.
	Hidden []string
	// ReadOnly lie within what the session could otherwise write.
	ReadOnly []string
}

// Close finds what the denials of some kinds close to commands, as a sandbox takes
// paths and not patterns.
func (s *Set) Close(kinds Kind) (closed Closed, _ error) {
	var hiding, protecting []Path
	for _, p := range s.Paths {
		if p.Kind&kinds&Denials != 0 && p.Readable {
			protecting = append(protecting, p)
		} else if p.Kind&kinds&Denials != 0 {
			hiding = append(hiding, p)
		}
	}
	for _, path := range s.guarded {
		protecting = append(protecting, Path{glob: newGlob(paths.Resolve(path), "")})
	}
	closed.Hidden = s.Matches(hiding...)
	if paths.InsideAny(closed.Hidden, s.place.Workspace) {
		return closed, fmt.Errorf("a rule forbids reading the workspace itself, %s: %s; work elsewhere, or change the rule",
			s.place.Workspace, s.Forbids(kinds&Denials, s.place.Workspace, false))
	}
	roots := append([]string{s.place.Workspace}, s.spec.AddDirs...)
	protected := s.Matches(protecting...)
	for _, path := range slices.Concat(protected, roots) {
		if paths.InsideAny(roots, path) && paths.InsideAny(protected, path) && !paths.InsideAny(closed.Hidden, path) {
			closed.ReadOnly = append(closed.ReadOnly, path)
		}
	}
	closed.ReadOnly = paths.Outermost(closed.ReadOnly)
	if all := slices.Concat(closed.Hidden, closed.ReadOnly); len(all) > maxClosed {
		return closed, fmt.Errorf("the settings' rules close %d paths, such as %s, and a sandbox takes at most %d; have them name directories instead of single files",
			len(all), all[len(all)/2], maxClosed)
	}
	return closed, nil
}

// Matches lists the outermost of the existing paths that some rules cover.
func (s *Set) Matches(rules ...Path) []string {
	search := search{tops: append(s.place.tops(), s.callerTops()...)}
	trails := make([]trail, len(rules))
	for i := range rules {
		trails[i] = trail{&rules[i], cursor{rules[i].glob}}
	}
	search.visit("/", fs.ModeDir, trails)
	warning := fmt.Sprintf("A rule's pattern spans more than %d files outside the repository. Commands are kept only from the matches among those; give the rule a narrower start.", maxSearched)
	if search.searched > maxSearched && !slices.Contains(s.warnings, warning) {
		s.warnings = append(s.warnings, warning)
	}
	return paths.Outermost(search.found)
}

// A trail is how far a rule has matched.
type trail struct {
	*Path
	cursor cursor
}

// A search walks the file system once for many rules.
type search struct {
	// tops are searched in full.
	tops     []string
	searched int
	found    []string
}

func (s *search) visit(path string, mode fs.FileMode, trails []trail) {
	var onward []trail
	for _, t := range trails {
		switch {
		case paths.InsideAny(t.open, path):
			continue
		case !t.matchesAt(t.cursor, path):
		case slices.ContainsFunc(t.open, func(open string) bool { return paths.Inside(path, open) }):
			t.cursor = cursor{{"*"}} // Close what is around the exception.
		default:
			s.add(path)
			return
		}
		onward = append(onward, t)
	}
	// A rule that names a link has a spelling without it.
	if !mode.IsDir() || slices.Contains([]string{"/proc", "/sys", "/dev"}, path) {
		return
	}
	for _, entry := range s.entries(path, onward) {
		var next []trail
		for _, t := range onward {
			if c := t.cursor.enter(entry.Name()); len(c) > 0 && (entry.IsDir() || c.matched()) {
				next = append(next, trail{t.Path, c})
			}
		}
		if len(next) > 0 {
			s.visit(filepath.Join(path, entry.Name()), entry.Type(), next)
		}
	}
}

func (s *search) add(path string) {
	path = paths.Resolve(path)
	if info, err := os.Stat(path); err == nil && (info.IsDir() || info.Mode().IsRegular()) {
		s.found = append(s.found, path)
	}
}

// entries lists a directory if a wildcard calls for that, and otherwise looks up
// only the names that could lead to a match.
func (s *search) entries(dir string, trails []trail) (entries []fs.DirEntry) {
	var wanted []string
	wild := false
	for _, t := range trails {
		for _, g := range t.cursor {
			if len(g) == 0 {
				continue
			}
			if name, ok := literal(g[0]); ok {
				wanted = append(wanted, name)
			} else {
				wild = true
			}
		}
	}
	if within := paths.InsideAny(s.tops, dir); wild && (within || s.searched <= maxSearched) && filepath.Base(dir) != ".git" {
		listed, err := os.ReadDir(dir)
		if !within {
			s.searched += len(listed)
		}
		if err == nil {
			return listed
		}
	}
	for _, top := range s.tops {
		if top != dir && paths.Inside(dir, top) {
			wanted = append(wanted, names(top[len(dir):])[0])
		}
	}
	slices.Sort(wanted)
	for _, name := range slices.Compact(wanted) {
		if info, err := os.Lstat(filepath.Join(dir, name)); err == nil {
			entries = append(entries, fs.FileInfoToDirEntry(info))
		}
	}
	return entries
}
