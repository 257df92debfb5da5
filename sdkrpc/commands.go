package sdkrpc

import (
	"context"
	"slices"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/slash"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// A command is one of dsh's own, or a skill that a person may ask for.
type command struct {
	driver.SlashCommand
	Skill bool
}

func (s *pinnedSession) listCommands(ctx context.Context) (listed []command, err error) {
	err = s.conn.Call(ctx, "command/list", nil, &listed)
	return slices.DeleteFunc(listed, func(c command) bool { return c.Skill && slices.Contains(s.denied, "skill") }), err
}

func (s *pinnedSession) Commands(ctx context.Context) (commands []driver.SlashCommand, _ error) {
	listed, err := s.listCommands(ctx)
	for _, c := range listed {
		commands = append(commands, c.SlashCommand)
	}
	return commands, err
}

func (s *pinnedSession) RunCommand(ctx context.Context, message driver.Message, emit func(driver.Event)) (driver.Outcome, error) {
	// Giving up on a call could leave a command running that nobody watches.
	steady := context.WithoutCancel(ctx)
	listed, err := s.listCommands(steady)
	if err != nil {
		return driver.Outcome{}, err
	}
	name, _ := slash.Cut(message.Text)
	if i := slices.IndexFunc(listed, func(c command) bool { return c.Name == name }); i < 0 || listed[i].Skill || ctx.Err() != nil {
		return s.Turn(ctx, message, emit) // dsh finds a skill's name in a prompt.
	}
	t := s.begin(ctx, message.ID, emit)
	defer s.finish(t)
	s.holds(func() bool { t.accept(); return true })

	// The cancel names its command, as it may overtake it or come after its end.
	params := object{"id": message.ID, "line": message.Text}
	defer context.AfterFunc(ctx, func() { _ = s.conn.Call(steady, "command/cancel", params, nil) })()
	var result struct{ Kind, Text string }
	switch err := s.conn.Call(steady, "command/run", params, &result); {
	case err != nil:
		return driver.Outcome{}, err
	case result.Kind == "success":
		emit(driver.Event{Type: driver.EventText, ID: message.ID, Text: result.Text})
		return driver.Outcome{StopReason: driver.Completed}, nil
	case ctx.Err() != nil:
		return driver.Outcome{StopReason: driver.Aborted}, nil
	}
	return driver.Failed(driver.FailureModel, "%s", result.Text), nil
}
