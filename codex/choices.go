package codex

import (
	"cmp"
	"context"
	"slices"

	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// Choices lists the models of Codex's own picker, and the one in use.
func (s *session) Choices(ctx context.Context) (driver.Choices, error) {
	var list struct {
		Data []struct {
			Model, DisplayName, DefaultReasoningEffort string
			Hidden                                     bool
			SupportedReasoningEfforts                  []struct{ ReasoningEffort string }
		}
	}
	if err := s.conn.Call(ctx, "model/list", object{"includeHidden": true}, &list); err != nil {
		return driver.Choices{}, err
	}
	choices := driver.Choices{Model: cmp.Or(s.conversation.Model, s.spec.Model), Effort: s.conversation.Effort}
	for _, model := range list.Data {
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
