package web

import (
	"net/http"
	"path/filepath"

	"github.com/dsh-gateway/dsh-gateway/internal/app/config"
)

func (s *Server) providers(*http.Request) (any, error) { return s.options.Service.Providers() }

// probe asks a provider's runtime what it can do.
func (s *Server) probe(r *http.Request) (any, error) {
	if _, err := s.options.Service.Describe(r.Context(), r.PathValue("name")); err != nil {
		return nil, err
	}
	return s.providers(r)
}

func (s *Server) settings(*http.Request) (any, error) {
	limits, err := config.Limits(s.options.Home, s.options.Profile, s.options.Env)
	return map[string]any{"file": filepath.Join(s.options.Home, config.FileName), "profile": s.options.Profile, "limits": limits}, err
}

// setLimit takes a number, or null to restore the default.
func (s *Server) setLimit(r *http.Request) (any, error) {
	value, err := body[*int](r)
	if err != nil {
		return nil, invalid("%s must be a whole number, and not an enormous one", r.PathValue("key"))
	}
	s.editing.Lock()
	defer s.editing.Unlock()
	if err := config.SetLimit(s.options.Home, r.PathValue("key"), value); err != nil {
		return nil, err
	}
	return s.settings(r)
}
