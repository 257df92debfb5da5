package review

import (
	"cmp"
	"context"
	"strconv"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/seam"
)

// A Record is one review, as its reviewer's transcript has it.
type Record struct {
	// Summary and Problem are as in a Reviewer.
	Summary  string    `json:"summary,omitempty"`
	Problem  string    `json:"problem,omitempty"`
	Findings []Finding `json:"findings"`
	// Omitted are the changed files that Patch lacks.
	Omitted []string `json:"omitted,omitempty"`
	// Patch is what the reviewer was shown, however the files have changed since.
	Patch string `json:"-"`
}

// Recall returns the review that a child has made. It is nil if the child is no reviewer, or has yet to end.
func Recall(ctx context.Context, me *seam.Caller, id string) (*Record, error) {
	child, err := me.Get(id)
	if err != nil || child.Result == nil || child.Request.Schema == nil {
		return nil, err
	}
	for event, err := range me.Events(ctx, child.ID, 0, false) {
		if err != nil {
			return nil, err
		} else if event.Type != seam.EventMessage {
			continue
		}
		orders, patch, hasDiff := strings.Cut(event.Text, beforeDiff)
		if !hasDiff || !strings.HasPrefix(orders, opening) {
			break
		}
		change := Change{Root: child.Workspace, Omitted: omittedIn(orders)}
		reviewer := change.Judge(ctx, *child.Result)
		if strings.Contains(orders, gap) {
			reviewer.Problem = cmp.Or(reviewer.Problem, "a part of the change could not be given to it, such as a file that no model may read")
		}
		for i := range reviewer.findings {
			reviewer.findings[i].Missing = "" // That is judged by the files of today.
		}
		return &Record{reviewer.Summary, reviewer.Problem, change.Report(reviewer).Findings, change.Omitted, patch}, nil
	}
	return nil, nil
}

func omittedIn(orders string) (files []string) {
	_, list, _ := strings.Cut(orders, omission)
	for line := range strings.SplitSeq(list, "\n") {
		if file, err := strconv.Unquote(strings.TrimPrefix(line, "- ")); err == nil {
			files = append(files, file)
		}
	}
	return files
}
