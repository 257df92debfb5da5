package sdkrpc

import (
	"context"
	"slices"

	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// A route says which model dsh asks, and how.
type route struct {
	Provider  string `json:"provider"`
	Model     string `json:"model"`
	Effort    string `json:"reasoningEffort,omitempty"`
	MaxTokens int    `json:"maxTokens,omitempty"`
}

// modelInfo is what dsh knows of a model.
type modelInfo struct {
	ID, Name        string
	InputModalities []string
	Context         struct{ ContextWindow int64 }
	Reasoning       struct {
		Efforts       []struct{ ID string }
		DefaultEffort string
	}
}

func (m modelInfo) efforts() []string {
	var ids []string
	for _, effort := range m.Reasoning.Efforts {
		ids = append(ids, effort.ID)
	}
	return ids
}

func (s *pinnedSession) Choices(ctx context.Context) (driver.Choices, error) {
	var models []modelInfo
	if err := s.conn.Call(ctx, "model/list", s.route, &models); err != nil {
		return driver.Choices{}, plainly(err)
	}
	if !slices.ContainsFunc(models, func(m modelInfo) bool { return m.ID == s.model.ID }) {
		models = append(models, s.model)
	}
	choices := driver.Choices{Model: s.route.Model, Effort: s.route.Effort}
	for _, m := range models {
		choices.Models = append(choices.Models, driver.ModelChoice{ID: m.ID, Name: m.Name, Efforts: m.efforts()})
	}
	return choices, nil
}
