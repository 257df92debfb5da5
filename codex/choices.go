package codex

import (
	"cmp"
	"context"
	"slices"

	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// Choices lists the models of Codex's own picker, and the one in use.
func (s *session) Choices(ctx context.Context) (driver.Choices, error) {
	models, err := s.listModels(ctx)
	if err != nil {
		return driver.Choices{}, err
	}
	choices := driver.Choices{Model: cmp.Or(s.conversation.Model, s.spec.Model), Effort: s.conversation.Effort}
	for _, model := range models {
		if model.Model == choices.Model {
			choices.Effort = cmp.Or(choices.Effort, model.DefaultReasoningEffort)
		} else if model.Hidden {
			continue
		}
		choice := driver.ModelChoice{ID: model.Model, Name: model.DisplayName}
		for _, option := range model.SupportedReasoningEfforts {
			choice.Efforts = append(choice.Efforts, option.ReasoningEffort)
		}
		choices.Models = append(choices.Models, choice)
	}
	if id := choices.Model; id != "" && !slices.ContainsFunc(choices.Models, func(m driver.ModelChoice) bool { return m.ID == id }) {
		choices.Models = append(choices.Models, driver.ModelChoice{ID: id, Name: id})
	}
	return choices, nil
}

type listedModel struct {
	Model, DisplayName, DefaultReasoningEffort string
	Hidden                                     bool
	SupportedReasoningEfforts                  []struct{ ReasoningEffort string }
}

// listModels returns every model of the provider in use, which may not be the default one.
func (s *session) listModels(ctx context.Context) (models []listedModel, err error) {
	params := object{"includeHidden": true}
	if s.spec.ModelProvider != "" {
		params["modelProvider"] = s.spec.ModelProvider
	}
	for {
		var page struct {
			Data       []listedModel
			NextCursor string
		}
		if err := s.conn.Call(ctx, "model/list", params, &page); err != nil {
			return nil, err
		}
		if models = append(models, page.Data...); page.NextCursor == "" {
			return models, nil
		}
		params["cursor"] = page.NextCursor
	}
}
