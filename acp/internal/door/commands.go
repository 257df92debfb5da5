package door

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/acp/internal/protocol"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/slash"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// handOver is the command for the one setting that is no config option: a change of it
// sends the conversation to another vendor, which no slip in a menu should do.
var handOver = seam.SlashCommand{Name: "hand-over", Description: "Carry this session to another product, which is sent the conversation so far", Hint: "PROVIDER [message]"}

// commandsUpdate lists the session's commands as they are now.
func (s *session) commandsUpdate() protocol.CommandsUpdate {
	update := protocol.CommandsUpdate{Kind: protocol.UpdateCommands}
	others := slices.DeleteFunc(slices.Clone(s.settings.Commands), func(c seam.SlashCommand) bool { return c.Name == handOver.Name })
	for _, command := range append(others, handOver) {
		listed := protocol.Command{Name: command.Name, Description: command.Description}
		if command.Hint != "" {
			listed.Input = &protocol.CommandInput{Hint: command.Hint}
		}
		update.Commands = append(update.Commands, listed)
	}
	return update
}

// adopt takes the chat's new settings, and tells the client if its commands are others.
func (s *session) adopt(settings seam.ChatSettings) {
	before := s.settings.Commands
	if s.settings = settings; !slices.Equal(before, settings.Commands) {
		s.send(s.commandsUpdate())
	}
}

// dispatch runs a message as the command that it names. Any other goes to the model, as it may start with a path.
func (s *session) dispatch(ctx context.Context, message seam.Message) (seam.Result, error) {
	switch name, input := slash.Cut(message.Text); {
	case name == handOver.Name:
		return s.handOver(ctx, input, message.Images)
	case slices.ContainsFunc(s.settings.Commands, func(c seam.SlashCommand) bool { return c.Name == name }):
		return s.chat.RunCommand(ctx, message, s.view.show)
	}
	return s.chat.Prompt(ctx, message, s.view.show)
}

func (s *session) handOver(ctx context.Context, input string, images []seam.Image) (seam.Result, error) {
	provider, text := slash.Word(input)
	switch {
	case provider == "" || provider == s.settings.Provider:
		return seam.Result{}, invalid("this session is with %s; name another provider, as in /%s PROVIDER: %s", s.settings.Provider, handOver.Name, s.otherProviders())
	case text == "" && images != nil:
		return seam.Result{}, invalid("images need a message; add one after the provider's name")
	}
	settings, err := s.chat.Configure(ctx, seam.ChatChange{Provider: provider})
	if err != nil {
		return seam.Result{}, err
	}
	s.adopt(settings)
	s.send(protocol.ConfigUpdate{Kind: protocol.UpdateConfig, ConfigOptions: optionsOf(settings)})
	said := seam.Event{Type: seam.EventNotice, ID: rand.Text(), Text: fmt.Sprintf("This session is now with %s, which gets the conversation so far with your message.", provider)}
	if text != "" {
		s.view.show(said)
		return s.chat.Prompt(ctx, seam.Message{Text: text, Images: images}, s.view.show)
	}
	said.Type = seam.EventText // It is the whole answer.
	s.view.show(said)
	return seam.Result{Outcome: seam.Outcome{StopReason: seam.Completed}}, nil
}

func (s *session) otherProviders() string {
	var names []string
	providers, _ := s.door.service.Providers() // They only make a refusal more helpful.
	for _, p := range providers {
		if p.Name != s.settings.Provider && p.Ready && p.Capabilities.Continuable && !p.Capabilities.InheritsParentContext {
			names = append(names, p.Name)
		}
	}
	return strings.Join(names, ", ")
}
