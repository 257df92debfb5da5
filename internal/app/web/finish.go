package web

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/app/review"
	"github.com/dsh-gateway/dsh-gateway/internal/core/fault"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/git"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// A change is what a child has done in its worktree, and what applying it now would do.
type change struct {
	Diffs   []seam.FileDiff `json:"diffs"`
	LeftOut []string        `json:"leftOut,omitempty"`
	// Digest tells this change from any other.
	Digest string `json:"digest"`
	// Edited is set if the worktree has been changed since the child settled, and so since its check.
	Edited bool `json:"edited,omitempty"`
	// Applied are the files that the checkout already has.
	Applied []string `json:"applied,omitempty"`
	// Conflict is what an apply of all the files would be refused with.
	Conflict string `json:"conflict,omitempty"`
}

func (s *Server) changes(r *http.Request) (any, error) {
	child, changes, err := s.changesOf(r)
	if err != nil {
		return nil, err
	}
	answer := change{Diffs: diffsOf(changes.Patch), LeftOut: changes.LeftOut, Digest: digest(changes), Edited: isEdited(child, changes)}
	waiting := map[string]bool{}
	if changes.Unapplied {
		trial, err := s.atTop(changes).ApplyWith(r.Context(), child.ID, seam.ApplyOptions{DryRun: true})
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

func (s *Server) changesOf(r *http.Request) (child seam.Detail, changes seam.Changes, err error) {
	if child, err = s.person.Get(r.PathValue("id")); err == nil {
		changes, err = s.person.Diff(r.Context(), child.ID)
	}
	return child, changes, err
}

func digest(changes seam.Changes) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(changes.Patch)))
}

func isEdited(child seam.Detail, changes seam.Changes) bool {
	if child.Result == nil || child.Result.Worktree == nil {
		return false
	}
	return !slices.Equal(child.Result.Worktree.Files, changes.Files) || slices.ContainsFunc(changes.Files, func(file seam.FileChange) bool {
		info, err := os.Lstat(filepath.Join(changes.Path, file.Path))
		return err == nil && info.ModTime().Truncate(time.Millisecond).After(child.Updated)
	})
}

func diffsOf(patch string) []seam.FileDiff {
	diffs := []seam.FileDiff{}
	for _, diff := range git.ByFile(patch) {
		path, hunks := git.Readable(diff)
		diffs = append(diffs, seam.FileDiff{Path: path, Hunks: hunks})
	}
	return diffs
}

// apply takes the files to bring, or null for all, and the digest of the change that the person has read.
func (s *Server) apply(r *http.Request) (any, error) {
	asked, err := body[struct {
		Paths  []string
		Digest string
	}](r)
	if err != nil {
		return nil, err
	} else if asked.Paths != nil && len(asked.Paths) == 0 {
		return nil, invalid("no file is chosen; choose those to apply")
	}
	_, changes, err := s.changesOf(r)
	if err != nil {
		return nil, err
	} else if digest(changes) != asked.Digest {
		return nil, seam.Errorf(seam.CodeConflict, "nothing was applied, as the change is no longer the one that was shown; read it, and apply again")
	}
	return s.atTop(changes).ApplyWith(context.WithoutCancel(r.Context()), changes.ID, seam.ApplyOptions{Paths: asked.Paths})
}

// atTop returns the person at the top of the change's checkout, where the page's paths start.
func (s *Server) atTop(changes seam.Changes) *seam.Caller {
	return s.options.Service.Person(changes.Checkout)
}

func (s *Server) discard(r *http.Request) (any, error) {
	return s.person.Remove(context.WithoutCancel(r.Context()), append(r.URL.Query()["reviewer"], r.PathValue("id")), true)
}

// startReview takes a provider.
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
	return s.person.Start(context.WithoutCancel(r.Context()), work.Request(provider, options))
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
