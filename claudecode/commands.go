package claudecode

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/slash"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// A commandInfo is a line of Claude Code's own list of commands.
type commandInfo struct {
	Name, Description, ArgumentHint string
	Builtin                         bool
}

// builtinCommands are those of Claude Code's own that a person gets. The others change
// settings behind the gateway's back, leave the conversation, or need a terminal.
var builtinCommands = []string{"compact", "context", "init"}

func (s *session) Commands(context.Context) ([]driver.SlashCommand, error) { return s.commands, nil }

func (got setup) commands(spec driver.Spec) (commands []driver.SlashCommand) {
	for _, c := range got.Commands {
		command := driver.SlashCommand{Name: c.Name, Description: c.Description, Hint: c.ArgumentHint}
		switch {
		case c.Builtin && slices.Contains(builtinCommands, c.Name):
		case !c.Builtin && !slices.Contains(builtinCommands, c.Name) && spec.Filter.Allows("Skill"):
			command.Hint = cmp.Or(command.Hint, "[task]")
		default:
			continue
		}
		commands = append(commands, command)
	}
	return commands
}

func (s *session) RunCommand(ctx context.Context, message driver.Message, emit func(driver.Event)) (driver.Outcome, error) {
	// Run by its name, a skill would have its allowed-tools without anybody being asked.
	if name, input := slash.Cut(message.Text); s.spec.Permission != driver.FullAccess && !slices.Contains(builtinCommands, name) {
		message.Text = fmt.Sprintf("Run the skill %q with your Skill tool. Its arguments, if any: %s", name, input)
		return s.Turn(ctx, message, emit)
	}
	return s.run(ctx, message, true, emit)
}

// endLocalCommand concludes one that was no turn of the model's. Claude Code calls each a success.
func (t *turn) endLocalCommand(m *sdkMessage) driver.Outcome {
	switch {
	case t.ctx.Err() != nil:
		return driver.Outcome{StopReason: driver.Aborted}
	case t.run.compactError != "":
		return driver.Failed(driver.FailureModel, "%s", t.run.compactError)
	}
	t.emit(driver.Event{Type: driver.EventText, ID: m.UUID, Text: cmp.Or(m.Result, "Done.")})
	return driver.Outcome{StopReason: driver.Completed}
}
