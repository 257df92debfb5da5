package claudecode

import (
	"cmp"
	"context"
	"slices"

	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// A modelInfo is a line of Claude Code's own model picker.
type modelInfo struct {
	Value, ResolvedModel, DisplayName string
	SupportedEffortLevels             []string
}

func (s *session) Choices(context.Context) (driver.Choices, error) { return s.choices, nil }

// choices names models by their full ids, as Claude Code names the one in use.
func (got setup) choices() driver.Choices {
	c := driver.Choices{Model: got.Applied.Model, Effort: got.Applied.Effort}
	add := func(choice driver.ModelChoice) {
		if !slices.ContainsFunc(c.Models, func(m driver.ModelChoice) bool { return m.ID == choice.ID }) {
			c.Models = append(c.Models, choice)
		}
	}
	inUse := driver.ModelChoice{ID: c.Model, Name: c.Model}
	for _, model := range got.Models {
		id := cmp.Or(model.ResolvedModel, model.Value)
		if id == c.Model {
			inUse.Efforts = model.SupportedEffortLevels
		}
		if model.Value != "default" { // That line stands for another.
			add(driver.ModelChoice{ID: id, Name: model.DisplayName, Efforts: model.SupportedEffortLevels})
		}
	}
	add(inUse)
	return c
}
