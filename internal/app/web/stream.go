package web

import (
	"context"
	"net/http"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/dsh-gateway/dsh-gateway/internal/core/fault"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// pace is the least time between two updates. What happens meanwhile is merged.
const pace = 50 * time.Millisecond

// A stream sends JSON values until the browser leaves. It uses a WebSocket, since
// a browser holds only six other connections to a server, over all its tabs.
type stream func(r *http.Request, send func(any) error) error

func (s stream) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	socket, err := websocket.Accept(w, r, nil)
	if err != nil {
		return // Accept has answered.
	}
	defer func() { _ = socket.Close(websocket.StatusNormalClosure, "") }()
	ctx := socket.CloseRead(r.Context())
	send := func(value any) error { return wsjson.Write(ctx, socket, value) }
	if err := s(r.WithContext(ctx), send); err != nil && ctx.Err() == nil {
		_ = send(failure{fault.Of(err)}) // The browser may have left.
	}
}

func (s *Server) tree(r *http.Request, send func(any) error) error {
	for update, err := range s.person.Watch(r.Context()) {
		if err != nil {
			return err
		}
		if err := send(update); err != nil {
			return err
		}
		time.Sleep(pace)
	}
	return nil
}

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
	for detail, err := range s.person.Follow(r.Context(), r.PathValue("id")) {
		if err != nil {
			return err
		}
		update := childUpdate{Detail: detail}
		if update.history, update.Whole, err = s.historyAfter(r.Context(), detail.ID, after); err != nil {
			return err
		}
		if update.Mailbox, err = s.person.Mailbox(detail.ID); err != nil {
			return err
		}
		if err := send(update); err != nil {
			return err
		}
		if n := len(update.Events); n > 0 {
			after = update.Events[n-1].Seq
		}
		time.Sleep(pace)
	}
	return nil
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
			return h, false, nil
		}
	}
	h, err = s.historyBefore(id, 0)
	return h, true, err
}
