// Package transcript works on a child's events in memory: it makes them fit to store,
// joins streamed pieces, and folds a turn into its result.
package transcript

import "github.com/dsh-gateway/dsh-gateway/seam/driver"

// A Joiner collects events, and merges the adjacent pieces of one message.
type Joiner struct {
	events []driver.Event
	more   []byte // the later pieces of the last event
}

// Add takes the next event.
func (j *Joiner) Add(event driver.Event) {
	if n := len(j.events); n > 0 && Continues(j.events[n-1], event) {
		j.more = append(j.more, event.Text...)
	} else {
		j.events = append(j.Joined(), event)
	}
}

// Len counts the events, with each message as one.
func (j *Joiner) Len() int { return len(j.events) }

// Joined returns the events so far.
func (j *Joiner) Joined() []driver.Event {
	if len(j.more) > 0 {
		j.events[len(j.events)-1].Text += string(j.more)
		j.more = nil
	}
	return j.events
}

// Join merges the adjacent pieces of each message.
func Join(events []driver.Event) []driver.Event {
	var j Joiner
	for _, event := range events {
		j.Add(event)
	}
	return j.Joined()
}

// Continues reports whether next is a further piece of the message that head is in.
func Continues(head, next driver.Event) bool {
	return (head.Type == driver.EventText || head.Type == driver.EventThought) && next.Type == head.Type && next.ID == head.ID
}

// FromGateway is the Event.From of the gateway's own messages.
const FromGateway = "gateway"
