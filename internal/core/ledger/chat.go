package ledger

import (
	"github.com/dsh-gateway/dsh-gateway/internal/core/store"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// BeginCommand is BeginTurn for a chat's command, which leaves the mail for the next prompt.
func (j *Journal) BeginCommand(command driver.Message) (turn *Turn, err error) {
	err = j.writeEarly(func(tx *store.Tx, chat *store.Child) { turn = beginWith(tx, chat, command, nil) })
	return turn, err
}

// Tell leaves a chat the gateway's notice, which comes with its next prompt.
func (j *Journal) Tell(notice string) {
	_ = j.write(func(tx *store.Tx, chat *store.Child) {
		post(tx, &store.Message{Recipient: chat.ID, Sender: chat.ID, Kind: kindNotice}, letter{Message: driver.Message{Text: notice}})
	})
}

// LeftConversation reports whether the child has had a conversation, and now has none.
func (j *Journal) LeftConversation() (left bool) {
	const session = string(driver.EventSession)
	_ = j.read(func(tx *store.Tx, child *store.Child) {
		left = conversationOf(child) == nil && tx.LastEvent(child.ID, 0, session, session) != nil
	})
	return left
}

// HasBeenWith reports whether the provider has ended a turn of the child with exactly this id.
func (l *Ledger) HasBeenWith(id, provider string) (has bool) {
	_ = l.db.View(func(tx *store.Tx) error {
		for event := range eventsAfter(tx, id, 0) {
			if has = event.Result != nil && event.Result.Provider == provider; has {
				break
			}
		}
		return nil
	})
	return has
}
