package web

import (
	"context"
	"net/http"

	"github.com/charmbracelet/x/ansi"

	"github.com/dsh-gateway/dsh-gateway/seam"
)

// pageSize is how many events the page gets at once.
const pageSize = 200

// A history is a stretch of a transcript.
type history struct {
	Events []seam.Event `json:"events"`
	// Earlier is set if the transcript has more before it.
	Earlier bool `json:"earlier,omitempty"`
}

func (s *Server) historyBefore(id string, before int64) (history, error) {
	events, err := s.person.EventsBefore(id, before, pageSize+1)
	if len(events) > pageSize {
		return history{Events: plain(events[1:]), Earlier: true}, err
	}
	return history{Events: plain(events)}, err
}

func (s *Server) earlierEvents(r *http.Request) (any, error) {
	before, err := seq(r, "before")
	if err != nil {
		return nil, err
	}
	return s.historyBefore(r.PathValue("id"), before)
}

// farBehind is more events than a page is given to catch up with.
const farBehind = 20 * pageSize

// historyAfter returns the events that follow one. A page that has none, or has
// fallen far behind, gets the transcript's end instead, and asks for the rest as
// the person scrolls up.
func (s *Server) historyAfter(ctx context.Context, id string, after int64) (h history, whole bool, err error) {
	if after > 0 {
		for event, err := range s.person.Events(ctx, id, after, false) {
			if err != nil {
				return h, false, err
			}
			if h.Events = append(h.Events, event); len(h.Events) == farBehind {
				break
			}
		}
		if len(h.Events) < farBehind {
			return history{Events: plain(h.Events)}, false, nil
		}
	}
	h, err = s.historyBefore(id, 0)
	return h, true, err
}

// plain takes a terminal's colour codes out of what commands have printed.
func plain(events []seam.Event) []seam.Event {
	for i, event := range events {
		if event.Type == seam.EventToolResult || event.Type == seam.EventNotice || event.From == "gateway" {
			events[i].Text = ansi.Strip(event.Text)
		}
		plainCheck(event.Verification)
	}
	return events
}

func plainCheck(check *seam.Verification) {
	if check != nil {
		check.Output = ansi.Strip(check.Output)
	}
}
