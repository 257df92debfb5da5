package rules

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/paths"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/tomlfile"
)

// coreVariables are those that Codex passes on under inherit = "core".
var coreVariables = []string{"SHELL", "TMPDIR", "TEMP", "TMP", "LANG", "LC_ALL", "LC_CTYPE", "LOGNAME", "USER"}

func (s *Set) addCodex(file File) error {
	if _, err := tomlfile.Decode(file.Text, &file.Settings); err != nil {
		return err
	}
	if err := file.Settings.checkLists("shell_environment_policy.exclude", "shell_environment_policy.include_only"); err != nil {
		return err
	}
	s.Codex = append(s.Codex, file)
	if file.Dir == "" {
		return nil // The rest of it is how the user likes Codex, which reads it anyway.
	}
	if s.addEnvironmentPolicy(file) {
		s.state(CodexDenials, file, "shell_environment_policy")
	}
	if file.Settings["web_search"] == "disabled" {
		s.state(CodexOnly, file, "web_search")
	}
	if file.Settings.At("features.shell_tool") == false {
		s.state(CodexOnly, file, "features.shell_tool")
	}
	return nil
}

// addEnvironmentPolicy reports whether a file keeps any variables from commands.
func (s *Set) addEnvironmentPolicy(file File) bool {
	policy := file.Settings.Table("shell_environment_policy")
	exclude, include := policy.Texts("exclude"), policy.Texts("include_only")
	for pattern, verdict := range policy.Table("filters") {
		if verdict == "include" {
			include = append(include, pattern)
		} else {
			exclude = append(exclude, pattern)
		}
	}
	if policy["ignore_default_excludes"] == false {
		exclude = append(exclude, "*KEY*", "*SECRET*", "*TOKEN*")
	}
	if policy["inherit"] == "none" {
		exclude = append(exclude, "*")
	}
	core := policy["inherit"] == "core"
	s.withholds = append(s.withholds, func(variable string) bool {
		among := func(patterns []string) bool {
			return slices.ContainsFunc(patterns, func(pattern string) bool { return matchName(pattern, variable) })
		}
		return among(exclude) || len(include) > 0 && !among(include) || core && !among(coreVariables)
	})
	return core || len(exclude)+len(include) > 0
}

func (s *Set) imitateCodex() {
	for _, file := range s.Codex {
		if file.Dir == "" {
			s.addEnvironmentPolicy(file)
		}
	}
}

// addProfile takes what is closed by the permission profiles that the files choose. Each
// file's part of one stands alone, so that none can take back another's.
func (s *Set) addProfile() {
	var chosen []string
	for _, file := range s.Codex {
		chosen = append(chosen, file.Settings.Texts("default_permissions")...)
	}
	for i := 0; i < len(chosen); i++ {
		if slices.Contains(chosen[:i], chosen[i]) {
			continue
		}
		for _, file := range s.Codex {
			profile := asTable(file.Settings.Table("permissions")[chosen[i]])
			chosen = append(chosen, profile.Texts("extends")...)
			s.addFilesystem(file, profile.Table("filesystem"))
			if s.spec.Network && len(profile.Table("network.domains")) > 0 {
				s.state(unenforced, file, "permissions."+chosen[i]+".network.domains")
			}
		}
	}
}

// An access is one entry of a profile's table of files.
type access struct {
	key   string
	glob  glob
	level any
}

func (s *Set) addFilesystem(file File, table Settings) {
	var entries []access
	for _, key := range slices.Sorted(maps.Keys(table)) {
		below := asTable(table[key])
		if below == nil {
			below = Settings{".": table[key]}
		}
		for _, path := range slices.Sorted(maps.Keys(below)) {
			entry := access{key: filepath.Join(key, path), level: below[path]}
			switch {
			case key == ":workspace_roots", key == ":project_roots":
				for _, dir := range append(s.bases(file), s.place.InOrigin(s.place.Workspace)) {
					entry.glob = newGlob(dir, path)
					entries = append(entries, entry)
				}
			case !strings.HasPrefix(key, ":"):
				entry.glob = s.sandboxGlob(file, entry.key)
				entries = append(entries, entry)
			case key == ":root" && entry.denies():
				s.state(unenforced, file, ":root = deny")
			}
		}
	}
	for _, entry := range entries {
		s.addAccess(file, entry, entries)
	}
}

func (a access) denies() bool { return a.level == "deny" || a.level == "none" }

func (s *Set) addAccess(file File, entry access, all []access) {
	// Anywhere but within the repository, leave to read is a grant. For all of it, it is a default.
	path, top := unescaper.Replace(entry.glob.String()), s.place.tops()[0]
	protects := entry.level == "read" && paths.Inside(top, path) && !paths.Inside(path, s.place.InOrigin(s.place.Workspace))
	if !protects && !entry.denies() {
		return
	}
	var wider []string
	for _, other := range all {
		// The more specific entry wins, but none beats a pattern.
		if _, exact := literal(entry.glob.String()); exact && len(other.glob) > len(entry.glob) && (other.level == "write" || other.level == "read" && !protects) {
			for _, g := range s.spellings(other.glob) {
				wider = append(wider, unescaper.Replace(g.String()))
			}
		}
	}
	p := Path{Kind: CodexDenials, Readable: protects, glob: entry.glob, open: s.openings(entry.glob, append(wider, s.workplaces()...))}
	s.addPath(p, file, fmt.Sprintf("%s = %s", entry.key, entry.level))
}

func (s *Set) loadExecPolicies(dir string) error {
	rules := filepath.Join(dir, ".codex", "rules")
	entries, err := os.ReadDir(rules)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil
	}
	for _, entry := range entries {
		if err == nil && filepath.Ext(entry.Name()) == ".rules" {
			err = s.load(File{Path: filepath.Join(rules, entry.Name()), Dir: dir}, s.addExecPolicy)
		}
	}
	return err
}

func (s *Set) addExecPolicy(file File) error {
	if holdsBack(file.Text) {
		s.ExecPolicies = append(s.ExecPolicies, file)
		s.state(CodexOnly, file, "prefix_rule")
	}
	return nil
}
