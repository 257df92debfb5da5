// Package rules reads what the user's and a repository's settings for Claude Code
// and Codex forbid. It takes nothing that widens or runs, so it needs no trust.
package rules

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/paths"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/textfile"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// maxFile bounds a file of settings, in bytes.
const maxFile = 1 << 20

// A Kind is a set of the sorts of restriction, which differ in who can enforce them.
type Kind int

// The sorts of restriction.
const (
	// ClaudeDenials and CodexDenials close paths and variables. Any sandbox can keep them.
	ClaudeDenials Kind = 1 << iota
	CodexDenials
	// Asks hold a file tool back from a path until a person agrees.
	Asks
	// ClaudeOnly and CodexOnly are in terms that only their own runtime understands.
	ClaudeOnly
	CodexOnly
	// unenforced is what nobody enforces, such as a repository's guarding hook.
	unenforced

	Denials = ClaudeDenials | CodexDenials
)

// A Set is all that restricts one session.
type Set struct {
	// Claude and Codex are the files of settings, whole, the user's first.
	Claude, Codex []File
	// ExecPolicies are the repository's files of rules for Codex's commands.
	ExecPolicies []File
	Paths        []Path
	// Offline is set if a command that knows no domains must do without the network.
	Offline bool

	spec      driver.Spec
	place     Place
	withholds []func(variable string) bool
	// guarded are the settings themselves, which a child must not change.
	guarded  []string
	stated   []statement
	warnings []string
}

// A File is one source of restrictions.
type File struct {
	Path string
	// Dir is the directory of the repository that it governs, or "" for the user's own.
	Dir      string
	Text     string
	Settings Settings
}

// A statement is a restriction in the words of its file.
type statement struct {
	kind       Kind
	file, text string
}

// Read gathers the restrictions of a session. It fails if one of the repository's files
// cannot be read. If one of the user's cannot, a notice says so: it may be for a runtime
// that is not in use, and its own runtime refuses it anyway.
func Read(spec driver.Spec) (*Set, error) {
	s := &Set{spec: spec, place: Locate(spec)}
	for _, err := range []error{
		s.load(File{Path: filepath.Join(ClaudeHome(spec.Env), "settings.json")}, s.addClaude),
		s.load(File{Path: filepath.Join(codexHome(spec.Env), "config.toml")}, s.addCodex),
	} {
		if err != nil {
			s.warnings = append(s.warnings, fmt.Sprintf("Restrictions in your settings may have been left out: %v", err))
		}
	}
	for _, dir := range s.place.governing(s.home(), spec.CallerDirs) {
		err := cmp.Or(
			s.load(File{Path: filepath.Join(dir, ".claude", "settings.json"), Dir: dir}, s.addClaude),
			s.load(File{Path: filepath.Join(dir, ".claude", localSettings), Dir: dir}, s.addClaude),
			s.load(File{Path: filepath.Join(dir, ".codex", "config.toml"), Dir: dir}, s.addCodex),
			s.loadExecPolicies(dir),
		)
		if err != nil {
			return nil, fmt.Errorf("%w; correct or remove the file, as its restrictions would be lost", err)
		}
	}
	s.addProfile()
	return s, nil
}

// ClaudeHome returns the directory of the user's files for Claude Code.
func ClaudeHome(env []string) string {
	return cmp.Or(environ.Get(env, "CLAUDE_CONFIG_DIR"), filepath.Join(environ.Get(env, "HOME"), ".claude"))
}

func codexHome(env []string) string {
	return cmp.Or(environ.Get(env, "CODEX_HOME"), filepath.Join(environ.Get(env, "HOME"), ".codex"))
}

func (s *Set) home() string { return paths.Resolve(environ.Get(s.spec.Env, "HOME")) }

// load passes a file to add, unless it is absent or blank.
func (s *Set) load(file File, add func(File) error) (err error) {
	if !filepath.IsAbs(file.Path) {
		return nil // There is no home.
	}
	if file.Text, err = readText(file.Path); err == nil && strings.TrimSpace(file.Text) != "" {
		err = add(file)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", file.Path, err)
	}
	return nil
}

func readText(path string) (string, error) {
	info, err := os.Stat(path)
	switch _, notLink := os.Readlink(path); {
	case err != nil && notLink == nil:
		return "", errors.New("it is a link that leads nowhere")
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR):
		return "", nil
	case err != nil:
		return "", err
	case info.Mode()&fs.ModeCharDevice != 0, info.Mode().IsRegular() && info.Size() == 0:
		return "", nil // A sandbox puts these in the place of absent settings, for a moment.
	}
	text, err := textfile.ReadRegular(path, maxFile)
	return string(text), err
}

// state records that a file restricts, and so must stay as it is.
func (s *Set) state(kind Kind, file File, text string) {
	// A worktree has a copy of most files, which need not be reported twice.
	stated := statement{kind, s.place.InOrigin(file.Path), text}
	if !slices.Contains(s.stated, stated) {
		s.stated = append(s.stated, stated)
	}
	guarded := []string{file.Path}
	if file.Dir != "" {
		// The whole directory, as the file may be a link, or be moved away with it.
		name, _, _ := strings.Cut(strings.TrimPrefix(file.Path[len(file.Dir):], "/"), "/")
		guarded = append(guarded, filepath.Join(file.Dir, name))
	}
	for _, path := range guarded {
		if !slices.Contains(s.guarded, path) {
			s.guarded = append(s.guarded, path)
		}
	}
}

// Notices tells the user, file by file, of the restrictions that are not of the kinds kept.
func (s *Set) Notices(kept Kind) []string {
	return s.NoticesExcept(kept, func(string) bool { return false })
}

// NoticesExcept is Notices without the files whose restrictions hold in some other way.
func (s *Set) NoticesExcept(kept Kind, holds func(file string) bool) []string {
	const most = 5
	var files []string
	lost := map[string][]string{}
	for _, stated := range s.stated {
		if stated.kind&kept == 0 && !holds(stated.file) {
			if lost[stated.file] == nil {
				files = append(files, stated.file)
			}
			lost[stated.file] = append(lost[stated.file], fmt.Sprintf("%.80q", stated.text))
		}
	}
	notices := slices.Clone(s.warnings)
	for _, file := range files {
		list := strings.Join(lost[file][:min(len(lost[file]), most)], ", ")
		if more := len(lost[file]) - most; more > 0 {
			list += fmt.Sprintf(" and %d more", more)
		}
		notices = append(notices, fmt.Sprintf("The gateway cannot hold this agent to these restrictions in %s: %s.", file, list))
	}
	return notices
}

// Withheld names the session's variables that its commands may not see.
func (s *Set) Withheld() (names []string) {
	for _, entry := range s.spec.Env {
		name, _, _ := strings.Cut(entry, "=")
		// A file that takes these away means to set them anew, which is not followed.
		needed := name == "PATH" || name == "HOME" || strings.HasPrefix(name, "DSH_GATEWAY_")
		if !needed && slices.ContainsFunc(s.withholds, func(withholds func(string) bool) bool { return withholds(name) }) {
			names = append(names, name)
		}
	}
	return names
}

// Imitate adds what the runtime of a kind of provider keeps from its commands by itself.
// It is for a command that the gateway runs in their place.
func (s *Set) Imitate(provider string) {
	switch provider {
	case "claude-code":
		s.imitateClaude()
	case "codex":
		s.imitateCodex()
	}
}
