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
	// Next is what the backend's author should do first, if anything.
	Next *Step `json:"next,omitempty"`

	// Command returns the command line that runs the checks that match a pattern.
	Command func(pattern string) []string `json:"-"`
}

// A Check is one result.
type Check struct {
	conformance.Result
	// Rerun is the shell command that runs a failed check again.
	Rerun string `json:"rerun,omitempty"`
}

// hasAccount reports whether c fails the run for a reason of its own.
func (c Check) hasAccount() bool { return c.Failed() && c.BlockedBy == "" }

// verdict is c's status for a person, who is told more than a program that knows only three.
func (c Check) verdict() string {
	switch {
	case c.BlockedBy != "":
		return "blocked"
	case c.Known && c.Failed():
		return "fixed"
	case c.Known:
		return "known"
	}
	return c.Status
}

// Add adds a result.
func (r *Report) Add(result conformance.Result) {
	check := Check{Result: result}
	if check.hasAccount() {
		check.Rerun = display.ShellWords(r.Command("^" + regexp.QuoteMeta(result.Name) + "$")...)
	}
	r.Runtime, r.Checks = cmp.Or(r.Runtime, result.Runtime), append(r.Checks, check)
	r.Next = r.nextStep()
}

// Failed reports whether any check fails the run.
func (r *Report) Failed() bool { return slices.ContainsFunc(r.Checks, Check.Failed) }

// tally counts the checks. It mentions blocked and known ones only if there are any.
func (r *Report) tally() string {
	n := map[string]int{}
	for _, check := range r.Checks {
		if check.hasAccount() {
			n["fail"]++
		} else {
			n[check.verdict()]++
		}
	}
	tally := fmt.Sprintf("%d passed, %d failed, %d skipped", n["pass"], n["fail"], n["skip"])
	if n["blocked"] > 0 {
		tally += fmt.Sprintf(", %d blocked", n["blocked"])
	}
	if n["known"] > 0 {
		tally += fmt.Sprintf(", %d known to fail", n["known"])
	}
	return tally
}

// blockedBy lists the checks that wait for c.
func (r *Report) blockedBy(c Check) string {
	var names []string
	for _, check := range r.Checks {
		if check.BlockedBy == c.Name {
			names = append(names, check.Name)
		}
	}
	return strings.Join(names, ", ")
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

func (r *Report) fields(c Check) (fields []field) {
	if c.Known {
		fields = []field{{"observed", c.Detail}}
	} else if c.Status == "skip" {
		fields = []field{{"observed", c.Detail}, {"expected", "that a core check runs"}}
	}
	for i, observed := range c.Observed {
		fields = append(fields, field{"observed", observed}, field{"expected", c.Expected[i]})
	}
	fields = append(fields, field{"why", c.Why}, field{"advice", c.Advice}, field{"blocks", r.blockedBy(c)}, field{"transcript", c.Transcript}, field{"rerun", c.Rerun})
	return slices.DeleteFunc(fields, func(f field) bool { return f.text == "" })
}

// labelWidth is the room for the longest label.
const labelWidth = len("transcript  ")

// account tells all about a failure, safely. Only its labels begin a line. Prose
// is wrapped at width, unless that is 0.
func (r *Report) account(c Check, width int) string {
	var text strings.Builder
	for _, f := range r.fields(c) {
		room := width
		if f.label == "rerun" || f.label == "transcript" {
			room = 0
		}
		fmt.Fprintf(&text, "%-*s%s\n", labelWidth, f.label, hang(display.Safe(f.text), labelWidth, room))
	}
	return text.String()
}
