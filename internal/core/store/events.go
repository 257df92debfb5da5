package store

import "fmt"

// An Event is one entry of a transcript.
type Event struct {
	Seq  int64
	Body string
}

func (tx *Tx) events(clauses string, args ...any) []*Event {
	return query(tx, func(e *Event) []any { return []any{&e.Seq, &e.Body} }, "SELECT seq, body FROM events "+clauses, args...)
}

// Transcript returns the topic on which to watch for a child's events.
func Transcript(child string) string { return "transcript:" + child }

// Append adds to a child's transcript, and returns the event's number.
func (tx *Tx) Append(child, eventType, body string) int64 {
	tx.touch(Transcript(child))
	return tx.exec("INSERT INTO events (child, type, body) VALUES (?, ?, ?)", child, eventType, body)
}

// Retract removes an event.
func (tx *Tx) Retract(seq int64) { tx.exec("DELETE FROM events WHERE seq = ?", seq) }

// Merge puts one event, with the last number, in the place of a child's from first to last.
func (tx *Tx) Merge(child string, first, last int64, body string) {
	tx.exec("DELETE FROM events WHERE child = ? AND seq >= ? AND seq < ?", child, first, last)
	tx.exec("UPDATE events SET body = ? WHERE seq = ?", body, last)
}

// Event returns the event with this number, or nil.
func (tx *Tx) Event(seq int64) *Event { return first(tx.events("WHERE seq = ?", seq)) }

// Events returns up to limit of a child's events that follow after.
func (tx *Tx) Events(child string, after int64, limit int) []*Event {
	return tx.events("WHERE child = ? AND seq > ? ORDER BY seq LIMIT ?", child, after, limit)
}

// LastEvent returns the child's latest event of either type that follows after, or nil.
func (tx *Tx) LastEvent(child string, after int64, eventType, orType string) *Event {
	return first(tx.events("WHERE child = ? AND seq > ? AND type IN (?, ?) ORDER BY seq DESC LIMIT 1", child, after, eventType, orType))
}

// UsageEvents returns a child's events of the types "usage" and "session", in order.
func (tx *Tx) UsageEvents(child string) []*Event { return tx.eventsOfTypes(child, "usage", "session") }

// Dialogue returns a child's events of the types "message" and "result", in order.
func (tx *Tx) Dialogue(child string) []*Event { return tx.eventsOfTypes(child, "message", "result") }

// eventsOfTypes reads no other event. SQLite takes a partial index only for a type that
// the statement spells out.
func (tx *Tx) eventsOfTypes(child, one, other string) []*Event {
	const ofType = "SELECT seq FROM events WHERE child = ?1 AND type = '%s'"
	return tx.events(fmt.Sprintf("WHERE seq IN ("+ofType+" UNION ALL "+ofType+") ORDER BY seq", one, other), child)
}

// EventsBefore returns up to limit of a child's events that precede before, latest first.
func (tx *Tx) EventsBefore(child string, before int64, limit int) []*Event {
	return tx.events("WHERE child = ? AND seq < ? ORDER BY seq DESC LIMIT ?", child, before, limit)
}

// BoundingEvents returns a child's events of the types "start" and "end", in order.
func (tx *Tx) BoundingEvents(child string) []*Event {
	return tx.events("INDEXED BY events_bounds WHERE child = ? AND type IN ('start', 'end') ORDER BY seq", child)
}
