package claudecode

import (
	"cmp"
	"context"
	"slices"

	"github.com/dsh-gateway/dsh-gateway/seam"
)

// A modelInfo is a line of Claude Code's own model picker.
type modelInfo struct {
	Value, ResolvedModel, DisplayName string
	SupportedEffortLevels             []string
}

func (s *session) Choices(context.Context) (seam.Choices, error) { return s.choices, nil }

// choices names models by their full ids, as Claude Code names the one in use.
func (got setup) choices() seam.Choices {
	c := seam.Choices{Model: got.Applied.Model, Effort: got.Applied.Effort}
	add := func(choice seam.ModelChoice) {
		if !slices.ContainsFunc(c.Models, func(m seam.ModelChoice) bool { return m.ID == choice.ID }) {
			c.Models = append(c.Models, choice)
		}
	}
	inUse := seam.ModelChoice{ID: c.Model, Name: c.Model}
	for _, model := range got.Models {
		id := cmp.Or(model.ResolvedModel, model.Value)
		if id == c.Model {
			inUse.Efforts = model.SupportedEffortLevels
		}
		if model.Value != "default" { // That line stands for another.
			add(seam.ModelChoice{ID: id, Name: model.DisplayName, Efforts: model.SupportedEffortLevels})
		}
	}
	add(inUse)
	return c
}
