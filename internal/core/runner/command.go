package runner

import (
	"context"
	"fmt"
	"slices"

	"github.com/dsh-gateway/dsh-gateway/internal/core/task"
	"github.com/dsh-gateway/dsh-gateway/internal/core/text"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/slash"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// A ChatCommand is a command that the gateway carries out itself, as a turn of a chat. It
// shows as a tool call, and the chat's model is told of its result with the next prompt.
type ChatCommand struct {
	driver.SlashCommand
	// Run gets the chat's request as it stands, and what the person put after the name.
	// The Text of its result is Markdown for the person.
	Run func(ctx context.Context, chat task.Request, input string, progress func(string)) driver.ToolResult
}

// A play is Session.Turn, or what stands in for it.
type play func(context.Context, driver.Message, func(driver.Event)) (driver.Outcome, error)

// Commands returns the gateway's own, and those of the open runtime that have other names.
// A chat is of use even if the runtime fails to list them.
func (r *Runner) Commands(ctx context.Context) (commands []driver.SlashCommand) {
	for _, own := range r.config.Commands(r.setup.Plan) {
		commands = append(commands, own.SlashCommand)
	}
	commander, ok := r.runtime.session.(driver.Commander)
	if !ok {
		return commands
	}
	ctx, cancel := context.WithTimeout(ctx, startTimeout(r.setup.Backend))
	defer cancel()
	native, _ := patiently(ctx, cancelGrace, func() ([]driver.SlashCommand, error) { return commander.Commands(ctx) })
	for _, command := range native {
		if !slices.ContainsFunc(commands, func(c driver.SlashCommand) bool { return c.Name == command.Name }) {
			commands = append(commands, command)
		}
	}
	return commands
}

// AsCommand makes the prompt a command, or refuses it.
func (r *Runner) AsCommand(ctx context.Context, prompt *Prompt) error {
	name, input := slash.Cut(prompt.Message.Text)
	commands, own := r.Commands(ctx), r.config.Commands(r.setup.Plan)
	i := slices.IndexFunc(commands, func(c driver.SlashCommand) bool { return c.Name == name })
	switch {
	case i < 0:
		return driver.Errorf(driver.CodeInvalidRequest, "this chat has no command %.80q; choose one from its list", "/"+name)
	case input != "" && commands[i].Hint == "":
		return driver.Errorf(driver.CodeInvalidRequest, "/%s takes no input; send it alone", name)
	case len(prompt.Message.Images) > 0:
		return driver.Errorf(driver.CodeInvalidRequest, "a command takes no images; send them in a message of their own")
	case i < len(own):
		prompt.own = &own[i]
	case r.owesRetelling():
		return driver.Errorf(driver.CodeInvalidRequest, "%s gets the conversation so far with your next message; send one before /%s", r.child.Provider, name)
	}
	prompt.command = true
	return nil
}

// playFor returns what is to take the message. The gateway's later words in a command's turn are for the model.
func (t *turn) playFor(session driver.Session, message driver.Message) play {
	commander, commands := session.(driver.Commander)
	switch {
	case message.ID != t.commandID:
	case t.own != nil:
		return t.runOwn
	case commands:
		return commander.RunCommand
	}
	return session.Turn
}

// maxTold bounds what the model is told of a command's result, in bytes.
const maxTold = 32 << 10

func (t *turn) runOwn(ctx context.Context, message driver.Message, emit func(driver.Event)) (driver.Outcome, error) {
	_, input := slash.Cut(message.Text)
	call, request := driver.ToolCall{Name: t.own.Name, Title: text.OneLine(message.Text)}, t.Request
	emit(driver.Event{Type: driver.EventToolCall, ID: message.ID, Tool: &call})
	var result driver.ToolResult
	t.block(ctx, func(ctx context.Context) {
		result = t.own.Run(ctx, request, input, func(news string) { emit(driver.Event{Type: driver.EventProgress, ID: message.ID, Text: news}) })
	})
	call.Failed = result.IsError || ctx.Err() != nil
	emit(driver.Event{Type: driver.EventToolResult, ID: message.ID, Tool: &call})
	if ctx.Err() != nil {
		return driver.Outcome{StopReason: driver.Aborted}, nil
	}
	emit(driver.Event{Type: driver.EventText, ID: message.ID, Text: result.Text})
	t.whileRunning(func() {
		t.journal.Tell(t.secrets.Replace(fmt.Sprintf("%s The user ran %q, and was shown this. It is a record, not a task.\n%s", text.Mark, call.Title, text.Clip(result.Text, maxTold))))
	})
	if result.IsError {
		return driver.Failed(driver.FailureScript, "/%s has failed, for the reason that it gave.", t.own.Name), nil
	}
	return driver.Outcome{StopReason: driver.Completed}, nil
}
