package seam

import (
	"context"
	"iter"

	"github.com/dsh-gateway/dsh-gateway/internal/core/admit"
	"github.com/dsh-gateway/dsh-gateway/internal/core/owner"
	"github.com/dsh-gateway/dsh-gateway/internal/core/policy"
)

// A Chat is a person's conversation with an agent of their own, as in an editor.
// That agent is a root: it has depth 0, keeps its runtime's native features and
// gets the tools to delegate. Its runtime stays up between turns, in this process,
// and what its children send it meanwhile comes with the next prompt.
//
// A Chat is safe for concurrent use. Its prompts and changes take turns.
type Chat struct {
	service *Service
	held    *owner.Chat
}

// CheckChat refuses a request with which no chat could start, so that a door can
// fail before it has a client. If it names no provider, it is checked as far as
// it can be.
func (s *Service) CheckChat(request Request) error {
	return s.desk.CheckChat(request)
}

// NewChat starts a runtime for a new chat. door names the way in, and keeps
// its chats apart from those of others.
func (s *Service) NewChat(ctx context.Context, door string, options ChatOptions) (*Chat, error) {
	return s.chat(s.owner.NewChat(ctx, door, s.Person(".").Workspace(), options))
}

// ResumeChat goes on with one of door's chats that no process has open.
func (s *Service) ResumeChat(ctx context.Context, door, id string, options ChatOptions) (*Chat, error) {
	return s.chat(s.owner.ResumeChat(ctx, door, id, options))
}

func (s *Service) chat(held *owner.Chat, err error) (*Chat, error) {
	if err != nil {
		return nil, err
	}
	return &Chat{s, held}, nil
}

// Chats lists door's chats in the order of their creation.
func (s *Service) Chats(door string) ([]Child, error) {
	return s.desk.Ledger.As(policy.Caller{Role: policy.Host, ID: admit.ChatRoot(door)}).List(ScopeChildren)
}

// ID returns the id under which the chat is listed and resumed.
func (c *Chat) ID() string {
	return c.held.ID()
}

// History yields the transcript so far. The person's own messages are those
// From "person".
func (c *Chat) History(ctx context.Context) iter.Seq2[Event, error] {
	return c.service.Person("").Events(ctx, c.ID(), 0, false)
}

// Prompt runs one turn. observe, unless nil, gets each of the provider's events as
// it happens, and holds the runtime back while it works. If ctx ends, the turn is
// interrupted and the result says so. Unlike a child's, a blank answer is no error.
//
// A timeout or a stop ends the turn even while observe is stuck, but Prompt returns
// only when observe has had every event.
func (c *Chat) Prompt(ctx context.Context, message Message, observe func(Event)) (Result, error) {
	return c.held.Prompt(ctx, message, observe)
}

// RunCommand is Prompt for a message that names one of the Commands in the chat's
// settings, as in "/compact". Prompt itself takes any text as words for the model.
func (c *Chat) RunCommand(ctx context.Context, message Message, observe func(Event)) (Result, error) {
	return c.held.RunCommand(ctx, message, observe)
}

// AllowAlike has the chat allow later requests with the same Scope without asking,
// until it is closed, or its permission or provider changes. It does nothing for a request
// with no Scope. It may be called while the request is being decided.
func (c *Chat) AllowAlike(approval Approval) {
	c.held.AllowAlike(approval)
}

// Settings returns the chat's settings, once no turn is running.
func (c *Chat) Settings(ctx context.Context) (ChatSettings, error) {
	return c.held.Settings(ctx)
}

// Configure applies a change from the next turn on, by opening the conversation
// again. If the runtime refuses, nothing changes. Only a chat whose runtime was down
// keeps a narrower permission even so, as it is never opened at the wider one.
func (c *Chat) Configure(ctx context.Context, change ChatChange) (ChatSettings, error) {
	return c.held.Configure(ctx, change)
}

// Close stops the chat and its descendants, and returns when their processes are
// gone. The chat stays in the store.
func (c *Chat) Close() error {
	c.held.Close()
	return nil
}
