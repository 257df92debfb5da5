package codex

import (
	"context"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/slash"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

var compact = driver.SlashCommand{Name: "compact", Description: "Summarize the conversation, to make room in the context"}

// Commands are compact and the skills. Codex's others belong to its terminal client.
func (s *session) Commands(ctx context.Context) ([]driver.SlashCommand, error) {
	commands := []driver.SlashCommand{compact}
	var listed struct {
		Data []struct {
			Skills []struct {
				Name, Description string
				Enabled           bool
			}
		}
	}
	err := s.conn.Call(ctx, "skills/list", object{"cwds": []string{s.spec.Workspace}}, &listed)
	for _, place := range listed.Data {
		for _, skill := range place.Skills {
			if skill.Enabled && len(strings.Fields(skill.Name)) == 1 {
				commands = append(commands, driver.SlashCommand{Name: skill.Name, Description: skill.Description, Hint: "[task]"})
			}
		}
	}
	return commands, err
}

func (s *session) RunCommand(ctx context.Context, message driver.Message, emit func(driver.Event)) (driver.Outcome, error) {
	if name, _ := slash.Cut(message.Text); name != compact.Name {
		message.Text = "$" + strings.TrimPrefix(message.Text, "/") // That is how a prompt names a skill.
		return s.Turn(ctx, message, emit)
	}
	outcome, err := s.run(ctx, message.ID, emit, func(ctx context.Context) error {
		return s.conn.Call(ctx, "thread/compact/start", object{"threadId": s.conversation.ID}, nil)
	})
	if err == nil && outcome.StopReason == driver.Completed {
		emit(driver.Event{Type: driver.EventText, ID: message.ID, Text: "The conversation is compacted."})
	}
	return outcome, err
}
