package ledger

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/core/store"
	"github.com/dsh-gateway/dsh-gateway/internal/core/text"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// A Question is a request that waits for a person. It ends with its turn.
type Question struct {
	ID    string `json:"id"`
	Child string `json:"child"`
	driver.Approval
	// Deadline is when it will be denied.
	Deadline time.Time `json:"deadline"`
}

const (
	verdictAllowed = "allowed"
	verdictDenied  = "denied"
)

// Questions returns those of every child, oldest first.
func (v View) Questions() (questions []Question, err error) {
	if err := v.caller.MustBePerson("see requests for approval"); err != nil {
		return nil, err
	}
	err = v.ledger.read(func(tx *store.Tx) error { questions = openQuestions(tx, ""); return nil })
	return questions, err
}

// Decide answers the question that id, or a unique prefix of it, names.
func (v View) Decide(id string, allow bool) (decided Question, err error) {
	if err := v.caller.MustBePerson("approve or deny"); err != nil {
		return Question{}, err
	}
	err = v.ledger.write(func(tx *store.Tx) error {
		found := slices.DeleteFunc(openQuestions(tx, ""), func(q Question) bool { return id == "" || !strings.HasPrefix(q.ID, id) })
		switch {
		case len(found) == 0:
			return driver.Errorf(driver.CodeNotFound, "no request %q is waiting: it may have been decided, or have expired; list the approvals for their ids", id)
		case len(found) > 1:
			return driver.Errorf(driver.CodeInvalidRequest, "%q starts more than one id (%s, %s); give more of it", id, found[0].ID, found[1].ID)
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

// Pose stores a question with its event, so that whoever sees one finds the other.
func (j *Journal) Pose(question Question, event driver.Event) error {
	return j.write(func(tx *store.Tx, child *store.Child) {
		record(tx, child.ID, event)
		tx.SaveQuestion(&store.Question{ID: question.ID, Child: child.ID, Body: text.JSON(question)})
	})
}

// Verdict waits until someone has decided the question or ctx ends, and then drops it.
// A verdict that was accepted counts, even if it came as ctx ended.
func (j *Journal) Verdict(ctx context.Context, id string) (allowed, decided bool) {
	_ = j.await(ctx, func(tx *store.Tx, _ *store.Child) bool { // With no verdict, the answer is no.
		stored := tx.Question(id)
		return stored == nil || stored.Verdict != ""
	})
	verdict := ""
	err := j.write(func(tx *store.Tx, _ *store.Child) {
		if stored := tx.Question(id); stored != nil {
			verdict = stored.Verdict
			tx.DropQuestion(id)
		}
	})
	return verdict == verdictAllowed && err == nil, verdict != ""
}
