package rules

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/paths"
)

const (
	localSettings = "settings.local.json"
	blockReads    = "permissions.blockReadsOutsideWorkingDirectories"
)

var (
	domainLists = []string{"sandbox.network.deniedDomains", "sandbox.network.deny", "sandbox.network.ask"}
	claudeLists = append([]string{
		"permissions.deny", "permissions.ask", "sandbox.credentials.files", "sandbox.credentials.envVars",
		"sandbox.filesystem.denyRead", "sandbox.filesystem.denyWrite", "sandbox.filesystem.deny", "sandbox.filesystem.ask",
	}, domainLists...)

	// credentialStores are what Claude Code's sandbox hides in the home directory unless told otherwise.
	credentialStores = []string{".ssh", ".aws", ".config/gcloud", ".azure", ".okta", ".vault-token", ".terraform.d/credentials.tfrc.json", ".terraformrc", ".gnupg"}
)

func (s *Set) addClaude(file File) error {
	if err := json.Unmarshal([]byte(file.Text), &file.Settings); err != nil {
		return fmt.Errorf("it must be a JSON object, without comments or trailing commas: %w", err)
	}
	s.Claude = append(s.Claude, file)
	s.addPermissionRules(file, "permissions.deny", ClaudeDenials)
	s.addPermissionRules(file, "permissions.ask", Asks)
	s.addSandboxPaths(file)
	for _, entry := range file.Settings.List("sandbox.credentials.envVars") {
		// A masked variable is sent to the hosts that the file names, which only the user may choose.
		if name, ok := asTable(entry)["name"].(string); ok && (file.Dir != "" || asTable(entry)["mode"] != "mask") {
			s.state(ClaudeDenials, file, "sandbox.credentials.envVars: "+name)
			s.withholds = append(s.withholds, func(variable string) bool { return variable == name })
		}
	}
	for _, key := range []string{blockReads, "permissions.blockWritesOutsideWorkingDirectories"} {
		if file.Settings.At(key) == true {
			s.state(ClaudeOnly, file, key)
		}
	}
	for _, key := range domainLists {
		if len(file.Settings.List(key)) > 0 {
			s.state(ClaudeOnly, file, key)
		}
	}
	if file.Dir != "" && len(file.Settings.List("hooks.PreToolUse")) > 0 {
		s.state(unenforced, file, "hooks.PreToolUse")
	}
	return file.Settings.checkLists(claudeLists...) // Last, so that the rest of the user's own file still holds.
}

// PathRule splits one of Claude Code's permission rules, if it is about a path.
func PathRule(rule string) (pattern string, readable, ok bool) {
	tool, pattern, _ := strings.Cut(strings.TrimSpace(rule), "(")
	pattern, closed := strings.CutSuffix(pattern, ")")
	return pattern, tool != "Read", closed && pattern != "" && slices.Contains([]string{"Read", "Edit", "Write"}, tool)
}

func (s *Set) addPermissionRules(file File, key string, kind Kind) {
	list := file.Settings.Texts(key)
	// An exception takes back from the rules before it in its own list.
	unless := map[bool][]glob{}
	exceptions := make([][]glob, len(list))
	for i, rule := range slices.Backward(list) {
		pattern, readable, ok := PathRule(rule)
		if rest, negated := strings.CutPrefix(pattern, "!"); ok && negated {
			unless[readable] = append(unless[readable], s.ruleGlobs(file, "./"+rest)...)
		} else if !strings.HasPrefix(pattern, "/") && !strings.HasPrefix(pattern, "~/") {
			exceptions[i] = unless[readable]
		}
	}
	for i, rule := range list {
		switch pattern, readable, ok := PathRule(rule); {
		case !ok:
			s.state(ClaudeOnly, file, rule)
		case !strings.HasPrefix(pattern, "!"):
			for _, g := range s.ruleGlobs(file, pattern) {
				s.addPath(Path{Kind: kind, Readable: readable, glob: g, unless: exceptions[i]}, file, rule)
			}
		}
	}
}

// ruleGlobs reads the pattern of a permission rule.
func (s *Set) ruleGlobs(file File, pattern string) (globs []glob) {
	switch {
	case strings.HasPrefix(pattern, "//"):
		return []glob{newGlob("/", pattern)}
	case pattern == "~" || strings.HasPrefix(pattern, "~/"):
		return []glob{newGlob(s.home(), pattern[1:])}
	case strings.HasPrefix(pattern, "/") && file.Dir == "":
		return []glob{newGlob(filepath.Dir(file.Path), pattern)}
	}
	// As in gitignore, a lone name matches at any depth.
	name := strings.TrimSuffix(strings.TrimSuffix(strings.TrimPrefix(pattern, "./"), "/"+anyDepth), "/")
	if !strings.Contains(name, "/") && name != ".." && !strings.HasPrefix(pattern, "/") {
		pattern = anyDepth + "/" + name
	}
	for _, dir := range s.bases(file) {
		globs = append(globs, newGlob(dir, pattern))
	}
	return globs
}

// bases are the directories that a file's relative paths start from. Claude Code takes
// personal rules from where it is started, which a subdirectory must not undo.
func (s *Set) bases(file File) []string {
	workspace := s.place.InOrigin(s.place.Workspace)
	switch {
	case file.Dir == "":
		return append(slices.Compact([]string{s.place.tops()[0], workspace}), s.callerTops()...)
	case filepath.Base(file.Path) == localSettings:
		return slices.Compact([]string{s.place.InOrigin(file.Dir), workspace})
	}
	return []string{s.place.InOrigin(file.Dir)}
}

// sandboxGlob reads a path in the sandbox's settings, where one slash already begins an absolute one.
func (s *Set) sandboxGlob(file File, path string) glob {
	switch {
	case path == "~" || strings.HasPrefix(path, "~/"):
		return newGlob(s.home(), path[1:])
	case filepath.IsAbs(path):
		return newGlob("/", path)
	case file.Dir == "":
		return newGlob(filepath.Dir(file.Path), path)
	}
	return newGlob(s.place.InOrigin(file.Dir), path)
}

func (s *Set) addSandboxPaths(file File) {
	add := func(key, path string, readable bool) {
		p := Path{Kind: ClaudeDenials, Readable: readable, CommandsOnly: true, glob: s.sandboxGlob(file, path)}
		if !readable {
			p.open = s.openings(p.glob, append(s.allowedReads(file), s.workplaces()...))
		}
		s.addPath(p, file, key+": "+path)
	}
	for _, key := range []string{"filesystem.denyRead", "filesystem.denyWrite", "filesystem.deny", "filesystem.ask", "credentials.files"} {
		for _, entry := range file.Settings.List("sandbox." + key) {
			details := asTable(entry)
			if details == nil {
				details = Settings{"path": entry}
			}
			for _, path := range details.Texts("path") {
				if file.Dir != "" || details["mode"] != "mask" {
					add("sandbox."+key, path, key == "filesystem.denyWrite" || details["access"] == "write")
				}
			}
		}
	}
}

// allowedReads lists the exceptions that a file makes, which count only for its own rules.
func (s *Set) allowedReads(file File) (paths []string) {
	for _, path := range file.Settings.Texts("sandbox.filesystem.allowRead") {
		for _, g := range s.spellings(s.sandboxGlob(file, path)) {
			paths = append(paths, unescaper.Replace(g.String()))
		}
	}
	return paths
}

// workplaces are the directories that a sandbox opens inside any that it hides.
func (s *Set) workplaces() []string {
	dirs := append([]string{s.place.Workspace, paths.Resolve(s.spec.Scratch), paths.Resolve(s.spec.Cache)}, s.spec.AddDirs...)
	return slices.DeleteFunc(dirs, func(dir string) bool { return dir == "" })
}

// openings returns those of paths that lie within what g matches. One that is around it opens nothing.
func (s *Set) openings(g glob, paths []string) []string {
	return slices.DeleteFunc(paths, func(path string) bool {
		return !slices.ContainsFunc(s.spellings(g), func(g glob) bool { return Path{glob: g}.covers(path) })
	})
}

func (s *Set) imitateClaude() {
	hide := func(path string, open []string) {
		s.Paths = append(s.Paths, Path{Kind: ClaudeDenials, CommandsOnly: true, glob: newGlob(paths.Resolve(path), ""), open: open})
	}
	home := environ.Get(s.spec.Env, "HOME")
	if !filepath.IsAbs(home) {
		return
	}
	hide(filepath.Join(ClaudeHome(s.spec.Env), ".credentials.json"), nil)
	for _, store := range credentialStores {
		hide(filepath.Join(home, store), nil)
	}
	for _, file := range s.Claude {
		if file.Settings.At(blockReads) == true {
			hide(home, s.workplaces())
		}
		s.Offline = s.Offline || file.Settings.At("sandbox.network.strictAllowlist") == true ||
			slices.ContainsFunc(domainLists, func(key string) bool { return len(file.Settings.List(key)) > 0 }) ||
			slices.ContainsFunc(file.Settings.Texts("permissions.deny"), func(rule string) bool { return strings.HasPrefix(rule, "WebFetch(domain:") })
		if file.Dir == "" {
			s.hideMasked(file)
		}
	}
}

// hideMasked hides the credentials of which Claude Code shows its commands only a stand-in.
func (s *Set) hideMasked(file File) {
	for _, entry := range file.Settings.List("sandbox.credentials.envVars") {
		s.withholds = append(s.withholds, func(variable string) bool { return asTable(entry)["name"] == variable })
	}
	for _, entry := range file.Settings.List("sandbox.credentials.files") {
		for _, path := range asTable(entry).Texts("path") {
			s.addPath(Path{Kind: ClaudeDenials, CommandsOnly: true, glob: s.sandboxGlob(file, path)}, file, path)
		}
	}
}
