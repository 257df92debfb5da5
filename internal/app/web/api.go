package web

import (
	"net/http"
	"os"
	"path/filepath"
	"strconv"

	"github.com/dsh-gateway/dsh-gateway/internal/app/config"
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
		return history{Events: events[1:], Earlier: true}, err
	}
	return history{Events: events}, err
}

func (s *Server) earlierEvents(r *http.Request) (any, error) {
	before, err := seq(r, "before")
	if err != nil {
		return nil, err
	}
	return s.historyBefore(r.PathValue("id"), before)
}

func (s *Server) spans(r *http.Request) (any, error) {
	var all []seam.Span
	for _, top := range r.URL.Query()["tree"] {
		spans, err := s.person.Spans(top)
		if err != nil {
			return nil, err
		}
		all = append(all, spans...)
	}
	return all, nil
}

func (s *Server) changes(r *http.Request) (any, error) {
	return s.person.Diff(r.Context(), r.PathValue("id"))
}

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
	return s.person.Send(r.Context(), r.PathValue("id"), draft.Message, draft.SendOptions)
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

func (s *Server) providers(*http.Request) (any, error) { return s.options.Service.Providers() }

func (s *Server) settings(*http.Request) (any, error) {
	limits, err := config.Limits(s.options.Home, s.options.Profile, os.Environ())
	return map[string]any{"file": filepath.Join(s.options.Home, config.FileName), "profile": s.options.Profile, "limits": limits}, err
}

// setLimit takes a number, or null to restore the default.
func (s *Server) setLimit(r *http.Request) (any, error) {
	value, err := body[*int](r)
	if err != nil {
		return nil, err
	}
	s.editing.Lock()
	defer s.editing.Unlock()
	if err := config.SetLimit(s.options.Home, r.PathValue("key"), value); err != nil {
		return nil, err
	}
	return s.settings(r)
}
