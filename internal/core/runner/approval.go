package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/core/ledger"
	"github.com/dsh-gateway/dsh-gateway/internal/core/task"
	"github.com/dsh-gateway/dsh-gateway/internal/core/transcript"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

func (s *setup) approvalTimeout() time.Duration {
	return cmp.Or(s.Request.ApprovalTimeout, 10*time.Minute)
}

// approve asks a person if there is one to ask, and otherwise denies. So it does
// outside a turn, where t is nil.
func (t *turn) approve(ctx context.Context, approval driver.Approval) bool {
	if t == nil {
		return false
	}
	id := ""
	approval.Allowed = false
	// Masked for every reader: the diff of a deletion has all that the file holds.
	approval.Directory, approval.Diff = t.secrets.Replace(approval.Directory), t.secrets.Replace(approval.Diff)
	if decide := t.Request.Approve; decide != nil {
		t.block(ctx, func(ctx context.Context) { approval.Allowed = decide(ctx, approval) })
	} else if t.Request.Approvals == task.AskPerson {
		id = task.NewID()
		t.block(ctx, func(ctx context.Context) { approval.Allowed = t.ask(ctx, id, approval) })
	}
	t.emit(driver.Event{Type: driver.EventApproval, ID: id, Approval: &approval})
	return approval.Allowed
}

// ask stores a question, and waits for its verdict or its deadline.
func (t *turn) ask(ctx context.Context, id string, approval driver.Approval) bool {
	patience := t.approvalTimeout()
	question := ledger.Question{ID: id, Child: t.child, Approval: approval, Deadline: time.Now().Add(patience).UTC()}
	// Not clipped, as in a transcript: a person must see all that they allow.
	question.Action, question.Reason = t.secrets.Replace(approval.Action), t.secrets.Replace(approval.Reason)
	event, posed := transcript.Scrub(driver.Event{Type: driver.EventQuestion, ID: id, Approval: &question.Approval}, t.secrets), false
	if t.whileRunning(func() { posed = t.journal.Pose(question, event) == nil }); !posed {
		return false
	}
	waiting, cancel := context.WithDeadline(ctx, question.Deadline)
	defer cancel()
	allowed, decided := t.journal.Verdict(waiting, id)
	if !decided && errors.Is(waiting.Err(), context.DeadlineExceeded) {
		t.emit(driver.Event{Type: driver.EventNotice, Text: fmt.Sprintf("Nobody decided request %s within %v, so it is denied.", id, patience)})
	}
	return allowed && ctx.Err() == nil
}
