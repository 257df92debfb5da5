package review

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/app/display"
)

// Formats names the ways to write a report.
var Formats = []string{"text", "json", "markdown", "sarif", "github"}

// Format writes the report in one of Formats. In each, what a reviewer wrote stays
// text: to the format's own reader, to a terminal and to the log of a CI job.
func (r Report) Format(name string) (string, error) {
	switch name {
	case "text":
		return r.String() + "\n", nil
	case "json":
		return asJSON(r)
	case "markdown":
		return r.markdown(), nil
	case "sarif":
		return asJSON(r.sarif())
	case "github":
		return r.annotations(), nil
	}
	return "", fmt.Errorf("there is no format %q; use one of %s", name, strings.Join(Formats, ", "))
}

// A CI runner obeys a line of its log that starts with "::", or has "##[" or "##vso[" anywhere.
var (
	leadingCommand  = regexp.MustCompile(`(?m)^([\pZ\t]*)::`)
	embeddedCommand = regexp.MustCompile(`(##(?:vso)?)\[`)
)

// Inert spells out what a terminal or a CI runner would obey.
func Inert(text string) string {
	text = leadingCommand.ReplaceAllString(display.Safe(text), `$1\x3a:`)
	return embeddedCommand.ReplaceAllString(text, `$1\x5b`)
}

// obeyedInJSON matches what Inert would spell out, and JSON lets stand.
var obeyedInJSON = regexp.MustCompile(`[\x7f-\x{9f}\x{61c}\x{200e}\x{200f}\x{202a}-\x{202e}\x{2066}-\x{2069}]`)

// asJSON is inert in JSON's own escapes, which change no value.
func asJSON(value any) (string, error) {
	var line strings.Builder
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	text := obeyedInJSON.ReplaceAllStringFunc(line.String(), func(r string) string { return fmt.Sprintf(`\u%04x`, []rune(r)[0]) })
	return embeddedCommand.ReplaceAllString(text, `$1\u005b`), err
}

// place is the file and line on one line, as a compiler would give them.
func (f Finding) place() string {
	if f.Line > 0 {
		return fmt.Sprint(display.Line(f.File), ":", f.Line)
	}
	return display.Line(f.File)
}

// doubt is what follows the heading of a finding whose place does not exist.
func (f Finding) doubt() string {
	if f.Missing == "" {
		return ""
	}
	return ", but there is no such " + f.Missing
}

// level is the severity on a scale of three, where least names the lowest.
func (f Finding) level(least string) string {
	switch f.Severity {
	case "low":
		return least
	case "medium":
		return "warning"
	}
	return "error"
}

// problems says, a line each, why the review is incomplete.
func (r Report) problems() (lines []string) {
	for _, reviewer := range r.Reviewers {
		if reviewer.Problem != "" {
			lines = append(lines, display.Line(reviewer.Provider+" failed: "+reviewer.Problem))
		}
	}
	for _, gap := range r.Unseen {
		lines = append(lines, gap.String())
	}
	return lines
}

func (g Gap) String() string { return display.Line(g.Path + " was not reviewed: " + g.Reason) }

// remarks says, a line each, what else a reader needs to judge the verdict.
func (r Report) remarks() (lines []string) {
	if r.Steering != nil {
		lines = append(lines, display.Line("The reviewers were not given the project's instructions, since the change edits them: "+some(r.Steering)))
	}
	if r.Withheld != nil {
		lines = append(lines, display.Line("No model may read these files, which need no review: "+some(r.Withheld)))
	}
	if r.Omitted != nil {
		lines = append(lines, fmt.Sprintf("Too large for the prompt, binary or under a git filter, and left for the reviewers to read: %s.", count(len(r.Omitted), "file")))
	}
	return lines
}

// verdict is one sentence of our own words.
func (r Report) verdict() string {
	switch r.Status {
	case NothingToReview:
		return "Nothing to review."
	case Clean:
		return fmt.Sprintf("No findings in %s.", count(len(r.Files), "changed file"))
	case HasFindings:
		return fmt.Sprintf("%s in %s.", count(len(r.Findings), "finding"), count(len(r.Files), "changed file"))
	}
	finished := 0
	for _, reviewer := range r.Reviewers {
		if reviewer.Problem == "" {
			finished++
		}
	}
	if finished == len(r.Reviewers) {
		return fmt.Sprintf("The review is INCOMPLETE: %s of the change could not be read.", count(len(r.Unseen), "part"))
	}
	return fmt.Sprintf("The review is INCOMPLETE: %d of %s finished.", finished, count(len(r.Reviewers), "reviewer"))
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

// some lists the first few names.
func some(names []string) string {
	const most = 10
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
