package web

import (
	"context"
	"net/http"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/dsh-gateway/dsh-gateway/internal/core/fault"
)

const (
	// pace is the least time between two updates. What happens meanwhile is merged.
	pace = 50 * time.Millisecond
	// pulse is how often a stream sends null, by which the page tells quiet children from a silent server.
	pulse = 3 * time.Second
)

// A stream sends JSON values until the browser leaves. It uses a WebSocket, since
// a browser holds only six other connections to a server, over all its tabs.
type stream func(r *http.Request, send func(any) error) error

func (s stream) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	socket, err := websocket.Accept(w, r, nil)
	if err != nil {
		return // Accept has answered.
	}
	defer func() { _ = socket.Close(websocket.StatusNormalClosure, "") }()
	ctx, end := context.WithCancel(socket.CloseRead(r.Context()))
	defer end()
	go beat(ctx, socket)
	send := func(value any) error {
		defer time.Sleep(pace)
		return wsjson.Write(ctx, socket, value)
	}
	if err := s(r.WithContext(ctx), send); err != nil && ctx.Err() == nil {
		_ = send(failure{fault.Of(err)}) // The browser may have left.
	}
}

func beat(ctx context.Context, socket *websocket.Conn) {
	for ticks := time.Tick(pulse); ; {
		select {
		case <-ticks:
			_ = wsjson.Write(ctx, socket, nil) // A failure ends ctx.
		case <-ctx.Done():
			return
		}
	}
}
