package review

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/paths"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/textfile"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// These files and directories tell a reviewer what to do, so a change that edits one
// could write its own verdict.
var (
	instructionFiles = []string{"AGENTS.md", "AGENTS.override.md", "CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md",
		".claude/rules", ".claude/skills", ".agents/skills", ".codex/skills"}
	agentFiles = []string{".claude/agents", ".codex/agents"}
)

// Distrust keeps the change from instructing its reviewers. If it edits the project's
// instructions, options is set to leave them all out. An agent cannot be left out, so
// one that the change may have written is refused.
func (c *Change) Distrust(options *seam.Request) error {
	if options.Agent != "" {
		if edited := c.editsTo(agentFiles); edited != nil {
			return seam.Errorf(seam.CodeInvalidRequest, "the change edits agent files, so it could tell its reviewer what to say; "+
				"leave out --agent, or read them and give --trust-change: %q", Inert(some(edited)))
		}
	}
	if !options.NoInstructionFiles {
		c.Steering = c.editsTo(instructionFiles)
		options.NoInstructionFiles = c.Steering != nil
	}
	return nil
}

// editsTo returns the changed files that have one of these names in any directory, or
// that one at the top leads to.
func (c Change) editsTo(names []string) (edited []string) {
	root, _ := filepath.EvalSymlinks(c.Root) // If it is gone, no reviewer starts.
	reached := reachedFrom(root, names)
	for _, e := range c.edits {
		for _, file := range e.paths {
			hasName := func(name string) bool { // Some file systems ignore case.
				return strings.Contains(strings.ToLower("/"+file+"/"), strings.ToLower("/"+name+"/"))
			}
			if reached[strings.ToLower(filepath.Join(root, file))] || slices.ContainsFunc(names, hasName) {
				edited = append(edited, file)
			}
		}
	}
	return edited
}

// mention matches more than any runtime takes for an import, which errs on the safe side.
var mention = regexp.MustCompile(`@((?:\\ |[^\s#\\])+)`)

// reachedFrom follows names through directories, links and imports, as far as they stay
// in root. The paths that it returns are in lower case.
func reachedFrom(root string, names []string) map[string]bool {
	const maxText = 1 << 20
	var queue []string
	for _, name := range names {
		queue = append(queue, filepath.Join(root, name))
	}
	reached, seen := map[string]bool{}, map[string]bool{}
	for ; len(queue) > 0; queue = queue[1:] {
		path, err := filepath.EvalSymlinks(queue[0])
		if err != nil || seen[path] || !isUnder(path, root) {
			continue
		}
		seen[path], reached[strings.ToLower(path)] = true, true
		entries, _ := os.ReadDir(path) // What cannot be read instructs nobody.
		for _, entry := range entries {
			queue = append(queue, filepath.Join(path, entry.Name()))
		}
		text, _ := textfile.ReadRegular(path, maxText)
		for _, match := range mention.FindAllStringSubmatch(string(text), -1) {
			queue = append(queue, importsOf(match[1], filepath.Dir(queue[0]), filepath.Dir(path))...)
		}
	}
	return reached
}

// importsOf returns the files that a mention may mean, in a file that is in any of dirs.
func importsOf(mention string, dirs ...string) (files []string) {
	mention = strings.ReplaceAll(mention, `\ `, " ")
	for _, dir := range dirs {
		for _, name := range []string{mention, strings.TrimRight(mention, ".,;:!?)]*_")} {
			name = paths.From(dir, name)
			if info, err := os.Stat(name); err == nil && info.Mode().IsRegular() {
				files = append(files, name)
			}
		}
	}
	return files
}
