// Package review has agents review a change in a git checkout. It is a preset
// over the seam: a persona, a schema, and one read-only child for each reviewer.
package review

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"slices"
	"strings"
	"sync"

	"github.com/dsh-gateway/dsh-gateway/seam"
)

var (
	//go:embed persona.txt
	persona string
	//go:embed schema.json
	schema []byte
)

// Severities are those of a finding, the worst first.
var Severities = []string{"critical", "high", "medium", "low"}

// A Finding is one problem in a change.
type Finding struct {
	File string `json:"file"`
	// Line is 0 for the file as a whole.
	Line     int    `json:"line"`
	Severity string `json:"severity"`
	Reason   string `json:"reason"`
	Provider string `json:"provider"`
	// Missing is "file" or "line" if what was reviewed has no such thing.
	Missing string `json:"missing,omitempty"`
}

func (f Finding) rank() int { return slices.Index(Severities, f.Severity) }

// A Reviewer is how one provider's review went.
type Reviewer struct {
	Provider string `json:"provider"`
	Summary  string `json:"summary,omitempty"`
	// Problem says why the review is missing or partial.
	Problem string `json:"problem,omitempty"`
	// Result is nil if the child did not start, and Err then says why.
	Result *seam.Result `json:"result,omitempty"`
	Err    error        `json:"-"`

	findings []Finding
}

// A Status sums up a review.
type Status string

// A review is Clean or HasFindings only if every reviewer dealt with all of the change.
const (
	NothingToReview Status = "nothing-to-review"
	Clean           Status = "clean"
	HasFindings     Status = "findings"
	Incomplete      Status = "incomplete"
)

// A Report is what all the reviewers found.
type Report struct {
	Status Status `json:"status"`
	// Findings are in order of severity, then of place.
	Findings  []Finding  `json:"findings"`
	Reviewers []Reviewer `json:"reviewers"`
	Change
}

// Reaches reports whether any finding is at least this severe.
func (r Report) Reaches(severity string) bool {
	return len(r.Findings) > 0 && r.Findings[0].rank() <= slices.Index(Severities, severity)
}

// A Runner is seam.Caller.Run.
type Runner func(context.Context, seam.Request) (seam.Result, error)

// Run has the providers review a change side by side. options gives their
// models and limits, and its prompt, if any, says what to focus on.
func Run(ctx context.Context, run Runner, change Change, providers []string, options seam.Request) Report {
	if len(change.Files) == 0 {
		providers = nil
	}
	reviewers := make([]Reviewer, len(providers))
	var reviews sync.WaitGroup
	for i, provider := range providers {
		reviews.Go(func() {
			if result, err := run(ctx, change.Request(provider, options)); err != nil {
				reviewers[i] = Reviewer{Provider: provider, Problem: err.Error(), Err: err}
			} else {
				reviewers[i] = change.Judge(ctx, result)
			}
		})
	}
	reviews.Wait()
	return change.Report(reviewers...)
}

// Request returns the one that has a provider review the change. options is as for Run.
func (c Change) Request(provider string, options seam.Request) seam.Request {
	options.Provider, options.Label = provider, strings.TrimSuffix("Review: "+cmp.Or(options.Prompt, c.Child), ": ")
	options.Prompt, options.Workspace = c.prompt(options.Prompt), c.Root
	options.Persona, options.Schema, options.Permission = strings.TrimPrefix(options.Persona+"\n\n"+persona, "\n\n"), schema, seam.ReadOnly
	options.Fallback = slices.DeleteFunc(slices.Clone(options.Fallback), func(name string) bool { return name == provider })
	return options
}

// Report sums up what the reviewers found.
func (c Change) Report(reviewers ...Reviewer) Report {
	report := Report{Findings: []Finding{}, Reviewers: append([]Reviewer{}, reviewers...), Change: c}
	for _, reviewer := range report.Reviewers {
		report.Findings = append(report.Findings, reviewer.findings...)
	}
	slices.SortStableFunc(report.Findings, func(a, b Finding) int {
		return cmp.Or(a.rank()-b.rank(), strings.Compare(a.File, b.File), a.Line-b.Line)
	})
	switch {
	case report.problems() != nil:
		report.Status = Incomplete
	case len(c.Files) == 0:
		report.Status = NothingToReview
	case len(report.Findings) > 0:
		report.Status = HasFindings
	default:
		report.Status = Clean
	}
	return report
}

// Judge reads a reviewer's result, and holds it against the change.
func (c Change) Judge(ctx context.Context, result seam.Result) Reviewer {
	// After a fallback this is not the provider that was asked.
	reviewer := Reviewer{Provider: result.Provider, Result: &result}
	if result.StopReason != seam.Completed {
		reviewer.Problem = strings.TrimSuffix(cmp.Or(string(result.Failure), string(result.StopReason))+": "+result.Diagnostic, ": ")
		return reviewer
	}
	var answer struct {
		Summary             string
		Findings            []Finding
		Covered, Unreviewed []string
	}
	if err := json.Unmarshal(result.Structured, &answer); err != nil {
		reviewer.Problem = "its answer cannot be read: " + err.Error()
		return reviewer
	}
	for _, finding := range answer.Findings {
		finding.File, finding.Provider = c.fromTop(finding.File), result.Provider
		finding.Missing = c.missing(ctx, finding)
		reviewer.findings = append(reviewer.findings, finding)
		answer.Covered = append(answer.Covered, finding.File)
	}
	if unreviewed := slices.DeleteFunc(answer.Unreviewed, isAsset); len(unreviewed) > 0 {
		reviewer.Problem = "it did not review " + some(unreviewed)
	} else if passedOver := c.uncovered(answer.Covered); len(passedOver) > 0 {
		reviewer.Problem = "it was left to read files that the prompt does not show, and said nothing of " + some(passedOver)
	}
	reviewer.Summary = answer.Summary
	return reviewer
}
