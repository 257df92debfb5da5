package ledger

import (
	"slices"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/core/store"
)

// A Matter is something about one of a caller's own children that it has yet to hear the end of.
type Matter struct {
	Child string
	// Kind is "running" for a live child, "notice" or "report" for mail that waits, and
	// "question" for a request that waits for a person, at or below the child.
	Kind string
	// ID is that of the mail or the question.
	ID string
	// Conversation is the caller's, or empty if the child has not been told one.
	Conversation string
}

// The kinds of matter that are no mail.
const (
	kindRunning  = "running"
	kindQuestion = "question"
)

// Outstanding returns the caller's matters. It takes no mail.
func (v View) Outstanding() (matters []Matter, err error) {
	err = v.ledger.read(func(tx *store.Tx) error {
		for _, m := range tx.PendingIn(v.caller.ID, v.listener()) {
			if m.Kind != kindMessage {
				matters = append(matters, Matter{Child: m.Sender, Kind: m.Kind, ID: m.ID, Conversation: strings.TrimPrefix(m.Listener, unnamed)})
			}
		}
		note := func(top *store.Child, kind, id string) {
			listeners := listenersOf(top)
			if i := slices.IndexFunc(listeners, v.hears); i >= 0 && top.Published {
				matters = append(matters, Matter{Child: top.ID, Kind: kind, ID: id, Conversation: strings.TrimPrefix(listeners[i], unnamed)})
			}
		}
		for _, child := range tx.LiveUnder(v.caller.ID) {
			note(child, kindRunning, "")
		}
		for _, question := range tx.OpenQuestions("") {
			for asker := tx.Child(question.Child); asker != nil; asker = tx.Child(asker.Parent) {
				if asker.Parent == v.caller.ID {
					note(asker, kindQuestion, question.ID)
				}
			}
		}
		return nil
	})
	return matters, err
}
