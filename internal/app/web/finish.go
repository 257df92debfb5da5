package web

import (
	"context"
	"net/http"

	"github.com/dsh-gateway/dsh-gateway/internal/app/review"
	"github.com/dsh-gateway/dsh-gateway/internal/core/fault"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/git"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// A change is what a child has done in its worktree, and what applying it now would do.
type change struct {
	Diffs   []seam.FileDiff `json:"diffs"`
	LeftOut []string        `json:"leftOut,omitempty"`
	// Applied are the files that the checkout already has.
	Applied []string `json:"applied,omitempty"`
	// Conflict is what an apply of all the files would be refused with.
	Conflict string `json:"conflict,omitempty"`
}

func (s *Server) changes(r *http.Request) (any, error) {
	changes, err := s.person.Diff(r.Context(), r.PathValue("id"))
	if err != nil {
		return nil, err
	}
	answer, waiting := change{Diffs: diffsOf(changes.Patch), LeftOut: changes.LeftOut}, map[string]bool{}
	if changes.Unapplied {
		trial, err := s.applyTo(r.Context(), changes.ID, seam.ApplyOptions{DryRun: true})
		if seam.CodeOf(err) == seam.CodeConflict {
			answer.Conflict = fault.Message(err)
		}
		if err != nil { // As while the child runs. An apply then says why.
			return answer, nil
		}
		for _, file := range trial.Files {
			waiting[file.Path] = true
		}
	}
	for _, diff := range answer.Diffs {
		if !waiting[diff.Path] {
			answer.Applied = append(answer.Applied, diff.Path)
		}
	}
	return answer, nil
}

func diffsOf(patch string) []seam.FileDiff {
	diffs := []seam.FileDiff{}
	for _, diff := range git.ByFile(patch) {
		path, hunks := git.Readable(diff)
		diffs = append(diffs, seam.FileDiff{Path: path, Hunks: hunks})
	}
	return diffs
}

// apply takes the files to bring, or null for all.
func (s *Server) apply(r *http.Request) (any, error) {
	paths, err := body[[]string](r)
	if err != nil {
		return nil, err
	} else if paths != nil && len(paths) == 0 {
		return nil, invalid("no file is chosen; choose those to apply")
	}
	return s.applyTo(context.WithoutCancel(r.Context()), r.PathValue("id"), seam.ApplyOptions{Paths: paths})
}

// applyTo acts from the top of the child's checkout, where the page's paths start.
func (s *Server) applyTo(ctx context.Context, id string, options seam.ApplyOptions) (seam.Applied, error) {
	child, err := s.person.Get(id)
	if err != nil {
		return seam.Applied{}, err
	}
	me := s.person
	if child.Worktree != nil {
		me = s.options.Service.Person(child.Worktree.Checkout)
	}
	return me.ApplyWith(ctx, child.ID, options)
}

func (s *Server) discard(r *http.Request) (any, error) {
	return s.person.Remove(context.WithoutCancel(r.Context()), []string{r.PathValue("id")}, true)
}

// startReview takes a provider, and returns the parts of the change that it cannot be given.
func (s *Server) startReview(r *http.Request) (any, error) {
	provider, err := body[string](r)
	if err != nil {
		return nil, err
	}
	work, err := review.OfChild(r.Context(), s.person, r.PathValue("id"), s.options.Env)
	if err != nil {
		return nil, err
	}
	var options seam.Request
	if err := work.Distrust(&options); err != nil {
		return nil, err
	}
	if len(work.Files) == 0 {
		return nil, invalid("the child has changed nothing that a reviewer may read")
	}
	_, err = s.person.Start(context.WithoutCancel(r.Context()), work.Request(provider, options))
	return work.Unseen, err
}

// findings returns the review that a child has made, or null.
func (s *Server) findings(r *http.Request) (any, error) {
	record, err := review.Recall(r.Context(), s.person, r.PathValue("id"))
	if record == nil {
		return nil, err
	}
	return struct {
		*review.Record
		Diffs []seam.FileDiff `json:"diffs"`
	}{record, diffsOf(record.Patch)}, nil
}
