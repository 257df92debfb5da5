// Package instructions reads the user's and a repository's instruction files, for a
// runtime that would not load them, or would load the repository's hooks with them.
package instructions

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/rules"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

const (
	// maxBytes is how much of one file reaches the model, and maxTotal how much of all.
	maxBytes = 64 << 10
	maxTotal = 256 << 10
	// maxFiles bounds the files and directories that are looked at.
	maxFiles = 2000
	// maxHops bounds a chain of imports.
	maxHops = 5
)

var claudeNames = []string{"CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"}

// Native says what a runtime loads by itself, which is then not said twice.
type Native struct {
	// User is set if it loads the user's files for Claude Code.
	User bool
	// Project, unless nil, reports whether it loads one of the files that go by a
	// fixed name, such as CLAUDE.md. What the file imports is still added.
	Project func(path string) bool
}

// A loader gathers one session's instructions.
type loader struct {
	env    []string
	rules  *rules.Set
	place  rules.Place
	native Native
	// tops are the repository and, for a worktree, the user's checkout.
	tops []string

	looked   int
	size     int
	texts    []string
	sections []string
	notices  []string
}

// Load returns the instructions that apply to a session, as text for a system
// prompt, and a notice for each file that is not there in full.
func Load(spec driver.Spec, restrictions *rules.Set, native Native) (prompt string, notices []string) {
	if spec.NoInstructionFiles {
		return "", nil
	}
	l := &loader{env: spec.Env, rules: restrictions, place: rules.Locate(spec), native: native}
	dirs := rules.Dirs(l.place.Workspace)
	l.tops = []string{dirs[0], l.place.InOrigin(dirs[0])}
	if home := rules.ClaudeHome(spec.Env); !native.User && filepath.IsAbs(home) {
		l.add(file{path: filepath.Join(home, "CLAUDE.md"), users: true})
		l.addRules(file{path: filepath.Join(home, "rules"), users: true}, l.place.Workspace)
	}
	for _, dir := range dirs {
		// Codex's name for one's own version of the file.
		if override := filepath.Join(dir, "AGENTS.override.md"); exists(override) || exists(l.place.InOrigin(override)) {
			l.add(file{path: override})
		} else {
			l.add(file{path: filepath.Join(dir, "AGENTS.md")})
		}
		for _, name := range claudeNames {
			l.add(file{path: filepath.Join(dir, name)})
		}
		l.addRules(file{path: filepath.Join(dir, ".claude", "rules")}, dir)
	}
	l.offerSkills(dirs)
	return strings.Join(l.sections, "\n\n"), l.notices
}

func (l *loader) notify(format string, args ...any) {
	if notice := fmt.Sprintf(format, args...); !slices.Contains(l.notices, notice) {
		l.notices = append(l.notices, notice)
	}
}

// add takes a file and all that it imports.
func (l *loader) add(f file) {
	if l.excluded(f.path) {
		return
	}
	path, text := l.read(f)
	// One file is often a link to another, or a copy.
	if text == "" || slices.Contains(l.texts, text) {
		return
	}
	l.texts = append(l.texts, text)
	heading := "# Project instructions from " + path
	if f.users {
		heading = "# The user's instructions from " + path
	}
	if f.scope != "" && frontMatterValue(text, "paths") != "" {
		heading += "\n\nThese apply only to the files that match the paths below, counted from " + f.scope + "."
	}
	switch {
	case f.hops == 0 && f.scope == "" && !f.users && path == f.path && l.native.Project != nil && l.native.Project(path):
	case l.size+len(text) > maxTotal:
		l.sections = append(l.sections, heading+"\n\nThere is no room for them here. Read the file.")
		l.notify("The instruction files hold more than %d KiB, so the model was only told where the rest are", maxTotal>>10)
	default:
		l.size += len(text)
		l.sections = append(l.sections, heading+"\n\n"+text)
	}
	for _, imported := range l.imports(f, text) {
		l.add(imported)
	}
}

// addRules takes the Markdown files under a directory. Their patterns start at scope.
func (l *loader) addRules(dir file, scope string) {
	for _, entry := range l.list(dir) {
		if entry.scope = scope; filepath.Ext(entry.path) == ".md" {
			l.add(entry)
		} else {
			l.addRules(entry, scope)
		}
	}
}

// excluded reports whether the settings' claudeMdExcludes name a file.
func (l *loader) excluded(path string) bool {
	return slices.ContainsFunc(l.rules.Claude, func(file rules.File) bool {
		return slices.ContainsFunc(file.Settings.Texts("claudeMdExcludes"), func(pattern string) bool {
			return doublestar.MatchUnvalidated(pattern, path) || doublestar.MatchUnvalidated(pattern, l.place.InOrigin(path))
		})
	})
}

var (
	frontMatter = regexp.MustCompile(`(?ms)\A---[ \t]*\n(.*?)^---[ \t]*$`)
	// setting is a key with its lines.
	setting = regexp.MustCompile(`(?m)^([\w-]+):(.*(?:\n(?:[ \t-].*)?$)*)`)
)

// frontMatterValue returns a setting as it was typed, on one line. It is for a model to
// read, and Claude Code takes much there that is not valid YAML.
func frontMatterValue(text, key string) string {
	for _, match := range setting.FindAllStringSubmatch(frontMatter.FindString(text), -1) {
		if match[1] == key {
			return strings.Join(strings.Fields(strings.TrimSuffix(match[2], "---")), " ")
		}
	}
	return ""
}
