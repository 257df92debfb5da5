package web

import (
	"context"
	"net/http"

	"github.com/dsh-gateway/dsh-gateway/seam"
)

// A childUpdate is a child as it stands, with the events that are new.
type childUpdate struct {
	Detail  seam.Detail           `json:"detail"`
	Mailbox []seam.WaitingMessage `json:"mailbox"`
	history
	// Whole says that the events replace those that the page has.
	Whole bool `json:"whole,omitempty"`
}

// child goes on from the last event that the page has, so that a new connection
// neither misses nor repeats one. With none, it starts near the end.
func (s *Server) child(r *http.Request, send func(any) error) error {
	after, err := seq(r, "after")
	if err != nil {
		return err
	}
	child, err := s.person.Get(r.PathValue("id"))
	if err != nil {
		return err
	}
	defer s.bookmark.hold(child.ID)()
	read := s.historyAfter
	if child.Mode == seam.Workflow {
		read = s.passAfter
	}
	for detail, err := range s.person.Follow(r.Context(), child.ID) {
		if err != nil {
			return err
		}
		update := childUpdate{Detail: detail}
		if update.history, update.Whole, err = read(r.Context(), detail.ID, after); err != nil {
			return err
		}
		if update.Mailbox, err = s.person.Mailbox(detail.ID); err != nil {
			return err
		}
		if detail.Result != nil {
			plainCheck(detail.Result.Verification)
		}
		if err := send(update); err != nil {
			return err
		}
		if n := len(update.Events); n > 0 {
			after = update.Events[n-1].Seq
		}
	}
	return nil
}

// passAfter is historyAfter for a run. The page needs all of its latest pass and nothing
// before, and has no use for the script or the journal.
func (s *Server) passAfter(ctx context.Context, id string, after int64) (h history, whole bool, _ error) {
	for event, err := range s.person.Events(ctx, id, after, false) {
		switch {
		case err != nil:
			return h, false, err
		case event.Type == seam.EventMessage && event.From != "gateway":
			h.Events, whole, event.Text = nil, true, ""
		case event.Step != nil:
			event.Step.Journal = nil
		}
		h.Events = append(h.Events, event)
	}
	return history{Events: plain(h.Events)}, whole, nil
}
