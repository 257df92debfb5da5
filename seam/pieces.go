package seam

// A joiner collects events, and merges the adjacent pieces of one message.
type joiner struct {
	events []Event
	more   []byte // the later pieces of the last event
}

func (j *joiner) add(event Event) {
	if n := len(j.events); n > 0 && continues(j.events[n-1], event) {
		j.more = append(j.more, event.Text...)
	} else {
		j.events = append(j.joined(), event)
	}
}

func (j *joiner) joined() []Event {
	if len(j.more) > 0 {
		j.events[len(j.events)-1].Text += string(j.more)
		j.more = nil
	}
	return j.events
}

func joinPieces(events []Event) []Event {
	var j joiner
	for _, event := range events {
		j.add(event)
	}
	return j.joined()
}

func continues(head, next Event) bool {
	return (head.Type == EventText || head.Type == EventThought) && next.Type == head.Type && next.ID == head.ID
}
