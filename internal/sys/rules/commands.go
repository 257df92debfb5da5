package rules

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/paths"
)

var (
	commandWord = regexp.MustCompile(`[\w*][\w*.+-]*`)
	// program is the first word of the pattern in one of Codex's rules, or its alternatives.
	program = regexp.MustCompile(`pattern\s*=\s*\[\s*(\[[^\]]*|[^,\]]*)`)
)

// MayForbid names a rule about commands that could hold a shell command back, or is "".
// Only a runtime can match its rules exactly, so this errs towards finding one: it is
// enough that the command has the rule's words.
func (s *Set) MayForbid(command string) string {
	words := commandWord.FindAllString(command, -1)
	used := func(word string) bool {
		return slices.ContainsFunc(words, func(own string) bool { matched, _ := filepath.Match(word, own); return matched })
	}
	for _, file := range s.Claude {
		for _, rule := range slices.Concat(file.Settings.Texts("permissions.deny"), file.Settings.Texts("permissions.ask")) {
			tool, pattern, _ := strings.Cut(strings.TrimSpace(rule), "(")
			if (tool == "Bash" || tool == "*") && !slices.ContainsFunc(commandWord.FindAllString(pattern, -1), func(word string) bool { return !used(word) }) {
				return fmt.Sprintf("%.80q in %s", rule, file.Path)
			}
		}
	}
	for _, file := range s.Codex {
		if file.Settings.At("features.shell_tool") == false {
			return "features.shell_tool in " + file.Path
		}
	}
	for _, file := range slices.Concat(s.userExecPolicies(), s.ExecPolicies) {
		for rule := range strings.SplitSeq(file.Text, "prefix_rule") {
			match := program.FindStringSubmatch(rule)
			if match != nil && holdsBack(rule) && slices.ContainsFunc(commandWord.FindAllString(match[1], -1), used) {
				return "a prefix_rule in " + file.Path
			}
		}
	}
	return ""
}

// holdsBack reads rules for Codex's commands. They are a program, but one without these words only allows.
func holdsBack(text string) bool {
	return strings.Contains(text, "forbidden") || strings.Contains(text, "prompt")
}

// userExecPolicies are not in the set, since Codex loads them itself.
func (s *Set) userExecPolicies() (files []File) {
	for _, path := range paths.Glob(codexHome(s.spec.Env), "rules/*.rules") {
		_ = s.load(File{Path: path}, func(file File) error { files = append(files, file); return nil }) // Codex reports it.
	}
	return files
}
