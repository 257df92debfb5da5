// Package web is the door for a browser: a page in which a person starts work,
// watches it, steps in and applies it. It applies no rule but who may come in. Its
// HTTP API is the page's own, and changes with it.
package web

import (
	"context"
	"embed"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"path/filepath"
	"sync"
	"time"

	"github.com/dsh-gateway/dsh-gateway/seam"
)

//go:embed page
var embedded embed.FS

// Options say what a Server shows.
type Options struct {
	Service *seam.Service
	// Home and Profile are those that Service takes its settings from.
	Home, Profile string
	// Env is the user's environment.
	Env []string
	// Port is on 127.0.0.1. Zero takes a free one.
	Port int
}

// A Server serves the page to whoever has its link.
type Server struct {
	options  Options
	person   *seam.Caller
	listener net.Listener
	guard    guard
	bookmark *bookmark
	editing  sync.Mutex // held while config.yaml is rewritten
}

// Listen takes a port. The caller must go on to Serve, which gives it up.
func Listen(options Options) (*Server, error) {
	listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", options.Port))
	if err != nil {
		return nil, err
	}
	mark := &bookmark{file: filepath.Join(options.Home, "open-in-page")}
	return &Server{options: options, person: options.Service.Person("."), listener: listener, guard: newGuard(listener.Addr().String(), mark.take()), bookmark: mark}, nil
}

// Link returns the only way in. It is a secret.
func (s *Server) Link() string { return s.guard.link() }

// Serve answers requests until ctx ends.
func (s *Server) Serve(ctx context.Context) error {
	s.bookmark.serving = ctx
	server := &http.Server{
		Handler:           s.guard.protect(s.routes()),
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: time.Minute,
	}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(s.listener); ctx.Err() == nil {
		return err
	}
	return nil
}

func (s *Server) routes() http.Handler {
	page, _ := fs.Sub(embedded, "page") // The name is valid.
	mux := http.NewServeMux()
	mux.Handle("GET /", http.FileServerFS(page))
	mux.Handle("GET /api/tree", stream(s.tree))
	mux.Handle("GET /api/spans", call(s.spans))
	mux.Handle("GET /api/search", call(s.search))
	mux.Handle("GET /api/usage", call(s.usage))
	mux.Handle("POST /api/markdown", call(format))
	mux.Handle("GET /api/choices", call(s.choices))
	mux.Handle("POST /api/children", call(s.start))
	mux.Handle("POST /api/runs", call(s.startRun))
	mux.Handle("POST /api/runs/{id}/resume", call(s.resumeRun))
	mux.Handle("GET /api/children/{id}", stream(s.child))
	mux.Handle("DELETE /api/children/{id}", call(s.discard))
	mux.Handle("GET /api/children/{id}/events", call(s.earlierEvents))
	mux.Handle("GET /api/children/{id}/changes", call(s.changes))
	mux.Handle("POST /api/children/{id}/apply", call(s.apply))
	mux.Handle("POST /api/children/{id}/reviews", call(s.startReview))
	mux.Handle("GET /api/children/{id}/findings", call(s.findings))
	mux.HandleFunc("GET /api/children/{id}/messages/{message}/images/{n}", s.image)
	mux.Handle("POST /api/children/{id}/messages", call(s.send))
	mux.Handle("DELETE /api/children/{id}/messages/{message}", call(s.withdraw))
	mux.Handle("POST /api/children/{id}/interrupt", order(s.person.Interrupt))
	mux.Handle("POST /api/children/{id}/stop", order(s.person.Stop))
	mux.Handle("POST /api/children/{id}/resume", order(s.person.Resume))
	mux.Handle("PUT /api/children/{id}/archived", call(s.archive))
	mux.Handle("PUT /api/questions/{id}/allowed", call(s.decide))
	mux.Handle("GET /api/providers", call(s.providers))
	mux.Handle("POST /api/providers/{name}/probe", call(s.probe))
	mux.Handle("GET /api/settings", call(s.settings))
	mux.Handle("PUT /api/settings/{key}", call(s.setLimit))
	return mux
}
