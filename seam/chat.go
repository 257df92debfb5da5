package seam

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"sync"

	"github.com/dsh-gateway/dsh-gateway/internal/core/store"
)

// ChatOptions describe a chat.
type ChatOptions struct {
	// Request has no prompt, mode or schema. A resumed chat keeps its own
	// settings. It takes only Approve, and a Permission that is narrower than its
	// own; a Provider and a Workspace must match.
	Request Request
	// MCPServers are not stored, so give them again to resume.
	MCPServers []MCPServer
}

// A Chat is a person's conversation with an agent of their own, as in an editor.
// That agent is a root: it has depth 0, keeps its runtime's native features and
// gets the tools to delegate. Its runtime stays up between turns, in this process,
// and what its children send it meanwhile comes with the next prompt.
//
// A Chat is safe for concurrent use. Its prompts and changes take turns.
type Chat struct {
	service *Service
	id      string
	options ChatOptions

	busy chan struct{} // held for a prompt or a change

	mu     sync.Mutex
	live   *activation // nil once it has been stopped, until the next prompt
	closed bool
}

func chatRoot(door string) string { return string(ChatMode) + ":" + door }

// CheckChat refuses a request with which no chat could start, so that a door can
// fail before it has a client. If it names no provider, it is checked as far as
// it can be.
func (s *Service) CheckChat(request Request) error {
	_, err := s.planChat(request)
	if request.Provider == "" && CodeOf(err) == CodeNoProvider {
		return nil
	}
	return err
}

func (s *Service) planChat(request Request) (*plan, error) {
	settings, err := s.settings()
	if err != nil {
		return nil, err
	}
	if request.Prompt != "" || request.Images != nil || request.Schema != nil || request.Fork != "" || request.Fallback != nil || request.Worktree {
		return nil, Errorf(CodeInvalidRequest, "a chat starts with no prompt, image, schema, fork, fallback or worktree, which belong to one task; "+
			"leave those options out, and any tool row that sets them")
	}
	// The cap is for its children: the chat's own runtime is not asked to keep one.
	chosenCap := request.MaxDepth
	request.MaxDepth, request.Mode = nil, ""
	p, err := settings.plan(request, s.options.Env)
	if err != nil {
		return nil, err
	}
	if p.Capabilities.InheritsParentContext {
		return nil, noParentContext(request.Provider)
	}
	p.Request.Mode, p.Cap, p.CapChosen = ChatMode, settings.MaxDepth, chosenCap != nil
	if p.CapChosen {
		p.Cap = *chosenCap
	}
	return p, nil
}

// NewChat starts a runtime for a new chat. door names the way in, and keeps
// its chats apart from those of others.
func (s *Service) NewChat(ctx context.Context, door string, options ChatOptions) (*Chat, error) {
	request := options.Request
	if _, err := s.Describe(ctx, request.Provider); err != nil {
		return nil, err
	}
	p, err := s.planChat(request)
	if err != nil {
		return nil, err
	}
	workspace, err := resolveWorkspace(s.Person(".").workspace, request.Workspace)
	if err != nil {
		return nil, err
	}
	p.Request.Workspace = workspace
	row := &store.Child{
		ID: newID(), Parent: chatRoot(door), Root: chatRoot(door), RootDir: workspace, Workspace: workspace,
		Provider: request.Provider, Mode: string(ChatMode), Label: oneLine(request.Label), Descriptor: encode(p.descriptor),
	}
	c := &Chat{service: s, id: row.ID, options: options, busy: make(chan struct{}, 1)}
	if _, err := c.activate(ctx, p, row); err != nil {
		return nil, err
	}
	return c, nil
}

// ResumeChat goes on with one of door's chats that no process has open.
func (s *Service) ResumeChat(ctx context.Context, door, id string, options ChatOptions) (*Chat, error) {
	c := &Chat{service: s, id: id, options: options, busy: make(chan struct{}, 1)}
	row, err := c.row()
	if err != nil || row.Root != chatRoot(door) || row.Depth != 0 || !row.Published {
		return nil, cmp.Or(err, notFound(id))
	}
	asked := options.Request
	if workspace, _ := resolveWorkspace("", asked.Workspace); asked.Workspace != "" && workspace != row.Workspace || cmp.Or(asked.Provider, row.Provider) != row.Provider {
		return nil, Errorf(CodeInvalidRequest, "chat %s is with %s in %s; open it there", id, row.Provider, row.Workspace)
	}
	started, err := descriptorOf(row)
	if err != nil {
		return nil, notResumable(row, err)
	}
	if _, err := c.activation(ctx); err != nil {
		return nil, err
	}
	if asked.Permission != "" && !started.Permission.Within(asked.Permission) {
		if _, err := c.Configure(ctx, ChatChange{Permission: asked.Permission}); err != nil {
			return nil, cmp.Or(c.Close(), err)
		}
	}
	return c, nil
}

// Chats lists door's chats in the order of their creation.
func (s *Service) Chats(door string) ([]Child, error) {
	return (&Caller{service: s, role: roleHost, id: chatRoot(door)}).List(ScopeChildren)
}

// ID returns the id under which the chat is listed and resumed.
func (c *Chat) ID() string { return c.id }

// History yields the transcript so far. The person's own messages are those
// From "person".
func (c *Chat) History(ctx context.Context) iter.Seq2[Event, error] {
	return c.service.Person("").Events(ctx, c.id, 0, false)
}

// Prompt runs one turn. observe, unless nil, gets each of the provider's events as
// it happens, and holds the runtime back while it works. If ctx ends, the turn is
// interrupted and the result says so. Unlike a child's, a blank answer is no error.
func (c *Chat) Prompt(ctx context.Context, message Message, observe func(Event)) (result Result, err error) {
	if message, err = message.checked(); err != nil {
		return Result{}, err
	}
	err = c.exclusively(ctx, func(a *activation) (err error) {
		if len(message.Images) > 0 && !a.plan.Capabilities.Images {
			return Errorf(CodeUnsupportedCapability, "provider %q does not support images; send the message without them", a.child.Provider)
		}
		result, err = a.prompt(ctx, message, observe)
		return err
	})
	if err != nil && ctx.Err() != nil {
		return Result{ID: c.id, Outcome: explain(Outcome{StopReason: Aborted}, ChatMode), Denials: []Approval{}}, nil
	}
	return result, err
}

func (a *activation) prompt(ctx context.Context, message Message, observe func(Event)) (Result, error) {
	if err := a.reopen(ctx); err != nil {
		return Result{}, err
	}
	var mail []*store.Message
	err := a.events.update(func(tx *store.Tx, chat *store.Child) {
		mail = slices.DeleteFunc(tx.Pending(chat.ID), func(m *store.Message) bool { return m.Kind == kindMessage })
		if chat.Label == "" {
			chat.Label = oneLine(message.Text)
			tx.Redescribe(chat)
		}
		envelope := &store.Message{Recipient: chat.ID, Sender: string(rolePerson), Kind: kindMessage}
		post(tx, envelope, message)
		message = beginTurn(tx, chat, append(slices.Clip(mail), envelope))
	})
	if err != nil {
		return Result{}, err
	}
	t := a.newTurn()
	t.observe = observe
	defer context.AfterFunc(ctx, func() { t.cancel(errInterrupted) })()
	result := t.run(message)
	return result, a.events.update(func(tx *store.Tx, chat *store.Child) {
		if !t.begun {
			giveBack(tx, chat, mail)
		}
		endTurn(tx, chat, result)
	})
}

// reopen opens a chat's runtime again, if it has been lost or closed.
func (a *activation) reopen(ctx context.Context) error {
	if a.runtime != nil {
		return ctx.Err()
	}
	if err := a.openRuntime(ctx); err != nil {
		return notResumable(a.child, errors.New(a.secrets.Replace(messageOf(err))))
	}
	return nil
}

// Close stops the chat and its descendants, and returns when their processes are
// gone. The chat stays in the store.
func (c *Chat) Close() error {
	c.mu.Lock()
	a := c.live
	c.closed = true
	c.mu.Unlock()
	if a != nil {
		a.cancel(errInterrupted)
		<-a.released
	}
	return nil
}

// exclusively runs work on the chat's activation, when no other work is under way.
func (c *Chat) exclusively(ctx context.Context, work func(*activation) error) error {
	select {
	case c.busy <- struct{}{}:
		defer func() { <-c.busy }()
	case <-ctx.Done():
		return ctx.Err()
	}
	for {
		a, err := c.activation(ctx)
		if err != nil {
			return err
		}
		done := make(chan error, 1)
		select {
		case a.jobs <- func() { done <- work(a) }:
			return <-done
		case <-a.released:
		}
	}
}

// activation returns the live activation, and makes one if someone has stopped the last.
func (c *Chat) activation(ctx context.Context) (*activation, error) {
	c.mu.Lock()
	a, closed := c.live, c.closed
	c.mu.Unlock()
	if closed {
		return nil, Errorf(CodeNotResumable, "chat %s is closed; resume it", c.id)
	}
	if a != nil && !isClosed(a.released) {
		return a, nil
	}
	row, err := c.row()
	if err != nil {
		return nil, err
	}
	p, err := c.service.replan(ctx, row)
	if err != nil {
		return nil, err
	}
	return c.activate(ctx, p, row)
}

func (c *Chat) row() (row *store.Child, err error) {
	err = cmp.Or(c.service.recover(these(c.id)), c.service.viewChild(c.id, func(_ *store.Tx, found *store.Child) { row = found }))
	return row, err
}

func (c *Chat) activate(ctx context.Context, p *plan, row *store.Child) (*activation, error) {
	s := c.service
	if s.inside != nil {
		return nil, Errorf(CodeUnauthorized, "this gateway was started inside child %s, which cannot become a root; delegate with the subagent tools that you were given", s.inside.Child)
	}
	for _, server := range c.options.MCPServers {
		if transport := server.transport(); !slices.Contains(p.description.MCPTransports, transport) {
			return nil, Errorf(CodeUnsupportedCapability, "provider %q cannot use the %s MCP server %q; turn that off for this agent", row.Provider, transport, server.Name)
		}
	}
	if err := s.install(ctx, p.backend, p.description); err != nil {
		return nil, err
	}
	p.Request.Approve, p.mcpServers = c.options.Request.Approve, c.options.MCPServers
	a, err := s.activate(ctx, p, row, errand{needed: func(*store.Tx) bool { return true }, deliver: publish})
	if errors.Is(err, errOvertaken) {
		return nil, Errorf(CodeNotResumable, "chat %s is open elsewhere; close it there, or run: dsh-gateway stop %[1]s", c.id)
	} else if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.live = a
	if c.closed {
		a.cancel(errInterrupted)
	}
	return a, nil
}

func (m MCPServer) transport() string {
	if m.URL != "" {
		return "http"
	}
	return "stdio"
}

// serveChat does what the Chat asks, until the chat is closed or stopped.
func (a *activation) serveChat() {
	ctx, cancel := a.cancelledWhen(func(chat *store.Child) bool { return chat.Stopping })
	defer cancel(nil)
	for ctx.Err() == nil {
		select {
		case job := <-a.jobs:
			job()
		case <-ctx.Done():
		}
	}
	a.cancel(context.Cause(ctx))
}
