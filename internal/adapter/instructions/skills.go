package instructions

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/rules"
)

const skillsHeading = "# Project skills\n\nEach of these files says how to do one kind of job here. Before you do such a job, read its file and follow it.\n"

var skillDirs = []string{".claude/skills", ".agents/skills", ".codex/skills"}

// offerSkills lists the repository's skills. As text, one brings no hooks, tools or commands.
func (l *loader) offerSkills(dirs []string) {
	var lines []string
	for _, dir := range dirs {
		for _, skills := range skillDirs {
			for _, skill := range l.list(file{path: filepath.Join(dir, skills)}) {
				name := filepath.Base(skill.path)
				path, text := l.read(file{path: filepath.Join(skill.path, "SKILL.md")})
				if text == "" || slices.Contains(l.texts, text) || frontMatterValue(text, "disable-model-invocation") == "true" || l.barred(name) {
					continue
				}
				l.texts = append(l.texts, text)
				description := strings.TrimLeft(frontMatterValue(text, "description"), ">|-+ ")
				line := fmt.Sprintf("- %s (%s): %.1024s", name, path, description)
				if l.size += len(line); l.size > maxTotal {
					line = fmt.Sprintf("- %s (%s)", name, path)
				}
				lines = append(lines, line)
			}
		}
	}
	if lines != nil {
		l.sections = append(l.sections, skillsHeading+"\n"+strings.Join(lines, "\n"))
	}
}

// barred reports whether the settings keep a skill from the model.
func (l *loader) barred(name string) bool {
	return slices.ContainsFunc(l.rules.Claude, func(file rules.File) bool {
		override := file.Settings.Table("skillOverrides")[name]
		return override == "off" || override == "user-invocable-only" ||
			slices.ContainsFunc(file.Settings.Texts("permissions.deny"), func(rule string) bool {
				return slices.Contains([]string{"Skill", "Skill(" + name + ")", "Skill(" + name + " *)", "Skill(" + name + ":*)"}, rule)
			})
	})
}
