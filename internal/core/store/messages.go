package store

import "encoding/json"

// A MessageState is how far a message has come.
type MessageState string

// The states of a message.
const (
	Waiting MessageState = "waiting"
	Held    MessageState = "held"    // kept back by an interrupt
	Offered MessageState = "offered" // handed to a running turn that has not yet taken it
	Taken   MessageState = "taken"
)

// A Message is the envelope of one entry in a mailbox.
type Message struct {
	Seq       int64
	ID        string
	Recipient string // a child's id, or a root
	Listener  string // the one conversation of a host that it is for, or "" for any
	Sender    string
	Kind      string
	Steer     bool
	Key       string
	State     MessageState
	EventSeq  int64 // its place in the transcript, once a turn has taken it
}

func (tx *Tx) messages(clauses string, args ...any) []*Message {
	return query(tx, func(m *Message) []any {
		return []any{&m.Seq, &m.ID, &m.Recipient, &m.Listener, &m.Sender, &m.Kind, &m.Steer, &m.Key, &m.State, &m.EventSeq}
	}, "SELECT seq, id, recipient, listener, sender, kind, steer, key, state, event_seq FROM messages "+clauses, args...)
}

// Post adds a waiting message.
func (tx *Tx) Post(m *Message, body string) {
	m.State = Waiting
	m.Seq = tx.exec("INSERT INTO messages (id, recipient, listener, sender, kind, steer, key, state, body) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
		m.ID, m.Recipient, m.Listener, m.Sender, m.Kind, m.Steer, m.Key, m.State, body)
	tx.touch(m.Recipient)
}

// Body returns what a message says.
func (tx *Tx) Body(m *Message) string {
	return scalar[string](tx, "SELECT body FROM messages WHERE seq = ?", m.Seq)
}

// Pending returns the messages that recipient has not taken, oldest first.
func (tx *Tx) Pending(recipient string) []*Message {
	return tx.messages("WHERE recipient = ? AND state != 'taken' ORDER BY seq", recipient)
}

// PendingIn is Pending for one conversation of a host.
func (tx *Tx) PendingIn(recipient, conversation string) []*Message {
	return tx.messages("WHERE recipient = ? AND state != 'taken' AND listener IN ('', ?) ORDER BY seq", recipient, conversation)
}

// PendingFrom is Pending for some senders, in a time that does not grow with the others' mail.
func (tx *Tx) PendingFrom(recipient string, senders []string) []*Message {
	list, _ := json.Marshal(senders) // Strings cannot fail.
	return tx.messages("INDEXED BY messages_by_sender WHERE sender IN (SELECT value FROM json_each(?)) AND recipient = ? AND state != 'taken' ORDER BY seq",
		string(list), recipient)
}

// Taken returns the messages of one kind that recipient has taken, oldest first.
func (tx *Tx) Taken(recipient, kind string) []*Message {
	return tx.messages("WHERE recipient = ? AND kind = ? AND state = 'taken' ORDER BY seq", recipient, kind)
}

// FirstMessage returns the oldest message of one kind to recipient, or nil.
func (tx *Tx) FirstMessage(recipient, kind string) *Message {
	return first(tx.messages("WHERE recipient = ? AND kind = ? ORDER BY seq LIMIT 1", recipient, kind))
}

// NextWaiting returns recipient's oldest waiting messages, up to limit.
func (tx *Tx) NextWaiting(recipient string, limit int) []*Message {
	return tx.messages("WHERE recipient = ? AND state != 'taken' AND state = ? ORDER BY seq LIMIT ?", recipient, Waiting, limit)
}

// PendingSteers is Pending for the messages that steer.
func (tx *Tx) PendingSteers(recipient string) []*Message {
	return tx.messages("WHERE recipient = ? AND steer AND state != 'taken' ORDER BY seq", recipient)
}

// Message returns recipient's message with this id, or nil.
func (tx *Tx) Message(recipient, id string) *Message {
	return first(tx.messages("WHERE id = ? AND recipient = ?", id, recipient))
}

// ByKey returns the message that was posted with this key, or nil.
func (tx *Tx) ByKey(recipient, key string) *Message {
	return first(tx.messages("WHERE recipient = ? AND key = ? AND key != ''", recipient, key))
}

// Mark sets the state of one message, and saves its EventSeq.
func (tx *Tx) Mark(m *Message, state MessageState) {
	m.State = state
	tx.exec("UPDATE messages SET state = ?, event_seq = ? WHERE seq = ?", state, m.EventSeq, m.Seq)
	tx.touch(m.Recipient)
}

// MarkAll moves all of recipient's pending messages from one state to another.
func (tx *Tx) MarkAll(recipient string, from, to MessageState) {
	tx.exec("UPDATE messages SET state = ? WHERE recipient = ? AND state != 'taken' AND state = ?", to, recipient, from)
	tx.touch(recipient)
}

// Discard removes a message.
func (tx *Tx) Discard(m *Message) {
	tx.exec("DELETE FROM messages WHERE seq = ?", m.Seq)
	tx.touch(m.Recipient)
}
