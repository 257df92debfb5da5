package web

import (
	"context"
	"net/http"
	"strconv"

	"github.com/dsh-gateway/dsh-gateway/seam"
)

func (s *Server) image(w http.ResponseWriter, r *http.Request) {
	message, err := s.person.Message(r.PathValue("id"), r.PathValue("message"))
	n, malformed := strconv.Atoi(r.PathValue("n"))
	if err != nil || malformed != nil || n < 0 || n >= len(message.Images) {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", message.Images[n].MediaType)
	_, _ = w.Write(message.Images[n].Data)
}

func (s *Server) send(r *http.Request) (any, error) {
	draft, err := body[struct {
		seam.Message
		seam.SendOptions
	}](r)
	if err != nil {
		return nil, err
	}
	// A reload does not take back a message whose child is still being resumed.
	return s.person.Send(context.WithoutCancel(r.Context()), r.PathValue("id"), draft.Message, draft.SendOptions)
}

func (s *Server) withdraw(r *http.Request) (any, error) {
	return nil, s.person.Withdraw(r.PathValue("id"), r.PathValue("message"))
}

func (s *Server) archive(r *http.Request) (any, error) {
	archived, err := body[bool](r)
	if err != nil {
		return nil, err
	}
	return nil, s.person.Archive(r.PathValue("id"), archived)
}

func (s *Server) decide(r *http.Request) (any, error) {
	allowed, err := body[bool](r)
	if err != nil {
		return nil, err
	}
	return s.person.Decide(r.PathValue("id"), allowed)
}
