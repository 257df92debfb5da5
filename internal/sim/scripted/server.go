// Package scripted is a model server whose answers come from a Go function. Real
// agent runtimes are aimed at it, so that tests, the demo and the conformance
// suite need no account and can see exactly what a model would be sent.
//
// A [Script] reads a neutral [Request] and returns a neutral [Reply]; each wire
// format is one file that translates both. Runtimes retry and overlap their
// requests, so a script decides by content, never by order of arrival.
package scripted

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const maxBody = 256 << 20

// A Script answers one request. It may be called concurrently.
type Script func(*Request) Reply

// Steps gives the first reply to a conversation in which the model has not yet
// spoken, the second when it has spoken once, and so on. The last one repeats.
func Steps(replies ...Reply) Script {
	return func(r *Request) Reply { return replies[min(r.Step(), len(replies)-1)] }
}

// A dialect is one vendor's wire format.
type dialect interface {
	// parse fills in the request from its Body. An error is answered with 400.
	parse(r *Request) error
	// respond sends a reply that is not an HTTP error.
	respond(out *stream, r *Request, reply Reply)
	// failure returns the body of an HTTP error.
	failure(reply Reply) object
}

type object = map[string]any

// A Server is a scripted model on loopback.
type Server struct {
	// URL is the base address, without /v1.
	URL string

	script Script
	http   *http.Server
	ids    atomic.Int64

	mu       sync.Mutex
	requests []*Request
	arrived  chan struct{} // closed and replaced at each request
}

// Start serves script on a free port.
func Start(script Script) (*Server, error) {
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("start the scripted model: %w", err)
	}
	s := &Server{URL: "http://" + listener.Addr().String(), script: script, arrived: make(chan struct{})}
	mux := http.NewServeMux()
	mux.Handle("POST /v1/responses", s.handler(Responses, responses{}))
	mux.Handle("POST /v1/messages", s.handler(Messages, messages{}))
	mux.Handle("POST /v1/chat/completions", s.handler(Chat, chat{}))
	mux.Handle("POST /chat/completions", s.handler(Chat, chat{}))
	mux.HandleFunc("GET /models", listChatModels)
	mux.Handle("POST /v1beta/models/{call}", s.handler(Gemini, gemini{}))
	s.http = &http.Server{Handler: mux, ReadHeaderTimeout: time.Minute}
	go func() { _ = s.http.Serve(listener) }() // It returns when Close is called.
	return s, nil
}

// Close drops all connections. From then on, new ones are refused.
func (s *Server) Close() error { return s.http.Close() }

// Requests returns every request so far, rejected ones included, oldest first.
// A runtime's side requests, as for a title, are left out and never reach the script.
func (s *Server) Requests() []*Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Wait returns the first request, past or future, that match accepts. A nil
// match accepts any.
func (s *Server) Wait(ctx context.Context, match func(*Request) bool) (*Request, error) {
	for seen := 0; ; {
		s.mu.Lock()
		fresh, arrived := s.requests[seen:], s.arrived
		s.mu.Unlock()
		for _, r := range fresh {
			if match == nil || match(r) {
				return r, nil
			}
		}
		seen += len(fresh)
		select {
		case <-arrived:
		case <-ctx.Done():
			return nil, fmt.Errorf("none of the model's %d requests was the awaited one: %w", seen, context.Cause(ctx))
		}
	}
}

// Forget drops the requests so far, for a caller that measures memory and does not Wait.
func (s *Server) Forget() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = nil
}

func (s *Server) record(r *Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = append(s.requests, r)
	close(s.arrived)
	s.arrived = make(chan struct{})
}

func (s *Server) answer(r *Request, unreadable error) Reply {
	if r.isAside() {
		return Say("Scripted aside")
	}
	if tool, ok := r.answerTool(); ok {
		r.Schema = tool.Parameters
	}
	s.record(r)
	if unreadable != nil {
		return Fail(http.StatusBadRequest, unreadable.Error())
	}
	return r.structure(s.script(r))
}

func (s *Server) handler(name Dialect, d dialect) http.HandlerFunc {
	return func(w http.ResponseWriter, in *http.Request) {
		r := &Request{Dialect: name, Header: in.Header, Done: in.Context().Done(), path: in.URL.Path}
		var err error
		if r.Body, err = io.ReadAll(http.MaxBytesReader(w, in.Body, maxBody)); err == nil {
			err = d.parse(r)
		}
		reply := s.answer(r, err)
		if reply.Usage == (Usage{}) {
			reply.Usage = DefaultUsage
		}
		for key, values := range reply.Header {
			w.Header()[http.CanonicalHeaderKey(key)] = values
		}
		out := &stream{w: w, done: r.Done, ids: &s.ids}
		if reply.Status == 0 {
			d.respond(out, r, reply)
		} else if out.hold(reply.Hold) {
			out.whole(reply.Status, d.failure(reply))
		}
	}
}

// A stream writes one response. Its writes fail only when the client has left,
// which a script may well intend, so errors are dropped.
type stream struct {
	w    http.ResponseWriter
	done <-chan struct{}
	ids  *atomic.Int64
}

// id returns a name that this server has not used before.
func (s *stream) id(prefix string) string { return fmt.Sprintf("%s_%d", prefix, s.ids.Add(1)) }

func (s *stream) whole(status int, body object) {
	s.w.Header().Set("Content-Type", "application/json")
	s.w.WriteHeader(status)
	_, _ = io.WriteString(s.w, encode(body))
}

func (s *stream) event(kind string, fields object) {
	fields["type"] = kind
	s.send("event: " + kind + "\ndata: " + encode(fields))
}

func (s *stream) send(lines string) {
	s.w.Header().Set("Content-Type", "text/event-stream")
	_, _ = io.WriteString(s.w, lines+"\n\n")
	_ = http.NewResponseController(s.w).Flush()
}

// hold waits for release, if there is one, and reports whether to go on.
func (s *stream) hold(release <-chan struct{}) bool {
	if release == nil {
		return true
	}
	select {
	case <-release:
		return true
	case <-s.done:
		return false
	}
}

// goesOn holds the reply, and reports whether to send the rest of it.
func (s *stream) goesOn(reply Reply) bool { return s.hold(reply.Hold) && reply.Ending != Disconnected }

// pieces cuts text into a few deltas, between characters.
func pieces(text string) []string {
	const most = 4
	runes := []rune(text)
	var cut []string
	for piece := range slices.Chunk(runes, len(runes)/most+1) {
		cut = append(cut, string(piece))
	}
	return cut
}

// encode panics on a value that is not JSON, which is a bug in the script.
func encode(value any) string {
	data, err := json.Marshal(value)
	if err != nil {
		panic("scripted: " + err.Error())
	}
	return string(data)
}
