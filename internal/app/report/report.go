// Package report presents the results of the conformance checks: as a table, as
// JSON, as JUnit XML and as Markdown. In each, what an agent wrote stays text.
package report

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/conformance"
	"github.com/dsh-gateway/dsh-gateway/internal/app/display"
)

// A Report holds the results of one backend.
type Report struct {
	Provider string `json:"provider"`
	// Runtime is the backend's name and version, as it gave them.
	Runtime string  `json:"runtime"`
	Live    bool    `json:"live"`
	Checks  []Check `json:"checks"`

	// Command returns the command line that runs the checks that match a pattern.
	Command func(pattern string) []string `json:"-"`
}

// A Check is one result.
type Check struct {
	conformance.Result
	// Rerun is the shell command that runs a failed check again.
	Rerun string `json:"rerun,omitempty"`
}

// Add adds a result.
func (r *Report) Add(result conformance.Result) {
	check := Check{Result: result}
	if result.Failed() {
		check.Rerun = display.ShellWords(r.Command("^" + regexp.QuoteMeta(result.Name) + "$")...)
	}
	r.Runtime, r.Checks = cmp.Or(r.Runtime, result.Runtime), append(r.Checks, check)
}

// Failed reports whether any check fails the run.
func (r *Report) Failed() bool { return slices.ContainsFunc(r.Checks, Check.Failed) }

func (r *Report) counts() (passed, failed, skipped int) {
	for _, check := range r.Checks {
		switch {
		case check.Failed():
			failed++
		case check.Status == "skip":
			skipped++
		default:
			passed++
		}
	}
	return passed, failed, skipped
}

func (r *Report) tally() string {
	passed, failed, skipped := r.counts()
	return fmt.Sprintf("%d passed, %d failed, %d skipped", passed, failed, skipped)
}

func (r *Report) title() string {
	model := "the scripted model"
	if r.Live {
		model = "its own model"
	}
	return display.Line(fmt.Sprintf("%s (%s) on %s", r.Provider, cmp.Or(r.Runtime, "version unknown"), model))
}

// A field is one labelled part of the account of a failure.
type field struct{ label, text string }

func (c Check) fields() (fields []field) {
	if c.Status == "skip" {
		fields = []field{{"observed", c.Detail}, {"expected", "that a core check runs"}}
	}
	for i, observed := range c.Observed {
		fields = append(fields, field{"observed", observed}, field{"expected", c.Expected[i]})
	}
	fields = append(fields, field{"why", c.Why}, field{"advice", c.Advice}, field{"transcript", c.Transcript}, field{"rerun", c.Rerun})
	return slices.DeleteFunc(fields, func(f field) bool { return f.text == "" })
}

// labelWidth is the room for the longest label.
const labelWidth = len("transcript  ")

// account tells all about a failure, safely. Only its labels begin a line. Prose
// is wrapped at width, unless that is 0.
func (c Check) account(width int) string {
	var text strings.Builder
	for _, f := range c.fields() {
		room := width
		if f.label == "rerun" || f.label == "transcript" {
			room = 0
		}
		fmt.Fprintf(&text, "%-*s%s\n", labelWidth, f.label, hang(display.Safe(f.text), labelWidth, room))
	}
	return text.String()
}
