package seam

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/core/store"
)

// An ApprovalPolicy says what becomes of a child's requests to go beyond its permission.
type ApprovalPolicy string

// The policies for approvals.
const (
	// DenyAll denies each at once.
	DenyAll ApprovalPolicy = "deny"
	// AskPerson makes each a Question, which a person can decide from any process.
	AskPerson ApprovalPolicy = "ask"
)

// A Question is a request that waits for a person. It ends with its turn.
type Question struct {
	ID    string `json:"id"`
	Child string `json:"child"`
	Approval
	// Deadline is when it will be denied.
	Deadline time.Time `json:"deadline"`
}

const (
	defaultApprovalTimeout = 10 * time.Minute

	verdictAllowed = "allowed"
	verdictDenied  = "denied"
)

// Questions returns those of every child, oldest first. Only a person may ask.
func (c *Caller) Questions() (questions []Question, err error) {
	if err := cmp.Or(c.mustBePerson("see requests for approval"), c.service.recoverAll()); err != nil {
		return nil, err
	}
	err = c.service.db.View(func(tx *store.Tx) error { questions = openQuestions(tx, ""); return nil })
	return questions, err
}

// Decide answers the question that id, or a unique prefix of it, names. It takes
// no child's id, as the child may have moved on to a request that the person has
// not seen. Only a person may decide.
func (c *Caller) Decide(id string, allow bool) (decided Question, err error) {
	if err := cmp.Or(c.mustBePerson("approve or deny"), c.service.recoverAll()); err != nil {
		return Question{}, err
	}
	err = c.service.db.Update(func(tx *store.Tx) error {
		found := slices.DeleteFunc(openQuestions(tx, ""), func(q Question) bool { return id == "" || !strings.HasPrefix(q.ID, id) })
		switch {
		case len(found) == 0:
			return Errorf(CodeNotFound, "no request %q is waiting: it may have been decided, or have expired; list the approvals for their ids", id)
		case len(found) > 1:
			return Errorf(CodeInvalidRequest, "%q starts more than one id (%s, %s); give more of it", id, found[0].ID, found[1].ID)
		}
		decided = found[0]
		verdict := verdictDenied
		if decided.Allowed = allow; allow {
			verdict = verdictAllowed
		}
		tx.SaveQuestion(&store.Question{ID: decided.ID, Child: decided.Child, Verdict: verdict})
		return nil
	})
	return decided, err
}

func openQuestions(tx *store.Tx, child string) []Question {
	questions := []Question{}
	for _, stored := range tx.OpenQuestions(child) {
		// What cannot be shown cannot be approved, and expires.
		if question := (Question{}); json.Unmarshal([]byte(stored.Body), &question) == nil {
			questions = append(questions, question)
		}
	}
	return questions
}

// approve asks a person if there is one to ask, and otherwise denies.
func (a *activation) approve(ctx context.Context, approval Approval) bool {
	t, id := a.turn.Load(), ""
	approval.Allowed = false
	if request := a.plan.Request; request.Approve != nil {
		t.block(ctx, func(ctx context.Context) { approval.Allowed = request.Approve(ctx, approval) })
	} else if request.Approvals == AskPerson {
		id = newID()
		t.block(ctx, func(ctx context.Context) { approval.Allowed = t.ask(ctx, id, approval) })
	}
	if t != nil {
		t.emit(Event{Type: EventApproval, ID: id, Approval: &approval})
	}
	return approval.Allowed
}

// ask stores a question, and waits for its verdict or its deadline.
func (t *turn) ask(ctx context.Context, id string, approval Approval) (allowed bool) {
	a := t.a
	patience := cmp.Or(a.plan.Request.ApprovalTimeout, defaultApprovalTimeout)
	question := Question{ID: id, Child: a.child.ID, Approval: approval, Deadline: time.Now().Add(patience).UTC()}
	// Not clipped, as in a transcript: a person must see all that they allow.
	question.Action, question.Reason = a.secrets.Replace(approval.Action), a.secrets.Replace(approval.Reason)
	if !t.pose(question) {
		return false
	}
	waiting, cancel := context.WithDeadline(ctx, question.Deadline)
	defer cancel()
	waited := a.service.await(waiting, []string{a.child.ID}, func() (decided bool, err error) {
		err = a.service.db.View(func(tx *store.Tx) error {
			stored := tx.Question(id)
			decided = stored == nil || stored.Verdict != ""
			return nil
		})
		return decided, err
	})
	// A verdict that was accepted counts, even if it came with the deadline.
	verdict := ""
	err := a.events.update(func(tx *store.Tx, _ *store.Child) {
		if stored := tx.Question(id); stored != nil {
			verdict = stored.Verdict
			tx.DropQuestion(id)
		}
	})
	if verdict == "" && errors.Is(waited, context.DeadlineExceeded) {
		t.emit(Event{Type: EventNotice, Text: fmt.Sprintf("Nobody decided request %s within %v, so it is denied.", id, patience)})
	}
	return verdict == verdictAllowed && err == nil && ctx.Err() == nil
}

// pose stores the question with its event, so that whoever sees one finds the other.
func (t *turn) pose(question Question) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return !t.over && t.a.events.update(func(tx *store.Tx, child *store.Child) {
		record(tx, child.ID, scrubbed(Event{Type: EventQuestion, ID: question.ID, Approval: &question.Approval}, t.a.secrets))
		tx.SaveQuestion(&store.Question{ID: question.ID, Child: child.ID, Body: encode(question)})
	}) == nil
}
