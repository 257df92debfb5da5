package owner

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/core/admit"
	"github.com/dsh-gateway/dsh-gateway/internal/core/fault"
	"github.com/dsh-gateway/dsh-gateway/internal/core/ledger"
	"github.com/dsh-gateway/dsh-gateway/internal/core/plan"
	"github.com/dsh-gateway/dsh-gateway/internal/core/policy"
	"github.com/dsh-gateway/dsh-gateway/internal/core/runner"
	"github.com/dsh-gateway/dsh-gateway/internal/core/task"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// ChatOptions describe a chat.
type ChatOptions struct {
	// Request has no prompt, mode or schema. A resumed chat keeps its own
	// settings. It takes only Approve, and a Permission that is narrower than its
	// own; a Workspace must match, and a Provider be one that it has been with.
	Request task.Request
	// MCPServers are not stored, so give them again to resume.
	MCPServers []driver.MCPServer
	// Dirs are further directories of the person's project. The agent is told of them, and
	// may write there under WorkspaceWrite. They are not stored either.
	Dirs []string
}

// A Chat is a person's hold on an agent of their own. It outlasts its activations: if
// someone stops one, the next prompt makes another. It is safe for concurrent use.
type Chat struct {
	owner    *Owner
	door, id string
	options  ChatOptions

	busy  chan struct{}     // held for a prompt or a change
	level driver.Permission // what it last ran at

	allowed sync.Map // has the scopes that the person is not asked about again

	mu     sync.Mutex
	live   *activation
	closed bool
}

// NewChat starts a runtime for a new chat. A relative workspace starts at base.
func (o *Owner) NewChat(ctx context.Context, door, base string, options ChatOptions) (*Chat, error) {
	admitted, err := o.config.Chat(ctx, door, base, options.Request)
	if err != nil {
		return nil, err
	}
	return o.openChat(ctx, door, options, admitted, true)
}

// ResumeChat goes on with one of door's chats that no process has open.
func (o *Owner) ResumeChat(ctx context.Context, door, id string, options ChatOptions) (*Chat, error) {
	admitted, err := o.config.ResumeChat(ctx, door, id, options.Request)
	if err != nil {
		return nil, err
	}
	return o.openChat(ctx, door, options, admitted, false)
}

func (o *Owner) openChat(ctx context.Context, door string, options ChatOptions, admitted *admit.Admission, isNew bool) (*Chat, error) {
	c := &Chat{owner: o, door: door, id: admitted.Child.ID, options: options, busy: make(chan struct{}, 1), level: admitted.Plan.Permission}
	if _, err := c.activate(ctx, admitted, isNew); err != nil {
		return nil, err
	}
	return c, nil
}

// ID returns the id under which the chat is listed and resumed.
func (c *Chat) ID() string { return c.id }

// Prompt runs one turn. observe may be nil.
func (c *Chat) Prompt(ctx context.Context, message driver.Message, observe func(driver.Event)) (driver.Result, error) {
	return c.turn(ctx, message, false, observe)
}

// RunCommand is Prompt for a message that names a command.
func (c *Chat) RunCommand(ctx context.Context, message driver.Message, observe func(driver.Event)) (driver.Result, error) {
	return c.turn(ctx, message, true, observe)
}

func (c *Chat) turn(ctx context.Context, message driver.Message, isCommand bool, observe func(driver.Event)) (driver.Result, error) {
	message, err := task.Check(message)
	if err != nil {
		return driver.Result{}, err
	}
	prompt := &runner.Prompt{Message: message, Observer: runner.NewObserver(observe)}
	defer prompt.Observer.Close()
	result, err := exclusively(ctx, c, "", func(r *runner.Runner) (driver.Result, error) {
		if p := r.Plan(); len(message.Images) > 0 && !p.Capabilities.Images {
			return driver.Result{}, driver.Errorf(driver.CodeUnsupportedCapability, "provider %q does not support images; send the message without them", p.Request.Provider)
		}
		if isCommand {
			if err := r.AsCommand(ctx, prompt); err != nil {
				return driver.Result{}, err
			}
		}
		return r.Turn(ctx, prompt)
	})
	if err != nil && ctx.Err() != nil {
		return driver.Result{ID: c.id, Outcome: fault.Explain(driver.Outcome{StopReason: driver.Aborted}, task.ChatMode), Denials: []driver.Approval{}}, nil
	}
	return result, err
}

// Close stops the chat and its descendants, and returns when their processes are gone.
func (c *Chat) Close() {
	c.mu.Lock()
	a := c.live
	c.closed = true
	c.mu.Unlock()
	a.cancel(ledger.ErrStopped)
	<-a.released
}

// cancelPatience is how long a caller who has given up waits for its work to end. That
// takes longer only if the store is locked.
const cancelPatience = 15 * time.Second

// exclusively runs work on the activation's goroutine with the runtime open, when no
// other work is under way. If a runtime has to be opened for it, that is no wider than
// the chat last ran, or than limit unless that is empty.
func exclusively[T any](ctx context.Context, c *Chat, limit driver.Permission, work func(*runner.Runner) (T, error)) (none T, _ error) {
	select {
	case c.busy <- struct{}{}:
	case <-ctx.Done():
		return none, ctx.Err()
	}
	var value T
	done := make(chan error, 1)
	go func() {
		defer func() { <-c.busy }()
		done <- c.perform(ctx, limit, func(r *runner.Runner) (err error) { value, err = work(r); return err })
	}()
	select {
	case err := <-done:
		return value, err
	case <-ctx.Done():
	}
	select {
	case err := <-done:
		return value, err
	case <-time.After(cancelPatience):
		return none, ctx.Err()
	}
}

// perform needs c.busy held.
func (c *Chat) perform(ctx context.Context, limit driver.Permission, work func(*runner.Runner) error) error {
	if limit == "" || c.level.Within(limit) {
		limit = c.level
	}
	for {
		a, err := c.activation(ctx, limit)
		if err != nil {
			return err
		}
		done := make(chan error, 1)
		job := func() {
			err := a.reopen(ctx, limit)
			if err == nil {
				err = work(a.runner)
			}
			c.level = a.runner.Plan().Permission
			done <- err
		}
		select {
		case a.jobs <- job:
			return <-done
		case <-a.released:
		}
	}
}

// activation returns the live activation, and makes one if someone has stopped the last.
func (c *Chat) activation(ctx context.Context, limit driver.Permission) (*activation, error) {
	c.mu.Lock()
	a, closed := c.live, c.closed
	c.mu.Unlock()
	if closed {
		return nil, driver.Errorf(driver.CodeNotResumable, "chat %s is closed; resume it", c.id)
	}
	select {
	case <-a.released:
	default:
		return a, nil
	}
	admitted, err := c.owner.config.ResumeChat(ctx, c.door, c.id, task.Request{Permission: limit})
	if err != nil {
		return nil, err
	}
	return c.activate(ctx, admitted, false)
}

func (c *Chat) activate(ctx context.Context, admitted *admit.Admission, isNew bool) (*activation, error) {
	o, p := c.owner, admitted.Plan
	if inside := o.config.Inside; inside != nil {
		return nil, policy.MayActAsUser(inside.Child, "become a root", "delegate with the subagent tools that you were given")
	}
	if err := c.equip(ctx, p); err != nil {
		return nil, err
	}
	a, _, err := o.activate(ctx, admitted, ledger.Chat(isNew), nil)
	if errors.Is(err, ledger.ErrOvertaken) {
		return nil, driver.Errorf(driver.CodeNotResumable, "chat %s is open elsewhere; close it there, or stop it by its id", c.id)
	} else if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.live = a; c.closed {
		a.cancel(ledger.ErrStopped)
	}
	return a, nil
}

// equip adds to a plan what is not stored, and fetches its runtime.
func (c *Chat) equip(ctx context.Context, p *plan.Plan) error {
	for _, server := range c.options.MCPServers {
		if transport := transportOf(server); !slices.Contains(p.Description.MCPTransports, transport) {
			return driver.Errorf(driver.CodeUnsupportedCapability, "provider %q cannot use the %s MCP server %q; turn that off for this agent", p.Request.Provider, transport, server.Name)
		}
	}
	if err := c.owner.config.Registry.Install(ctx, p.Backend, p.Description); err != nil {
		return err
	}
	p.Request.Approve, p.MCPServers = c.approver(), c.options.MCPServers
	return c.owner.config.ChatDirs(p, c.options.Dirs)
}

func transportOf(server driver.MCPServer) string {
	if server.URL != "" {
		return "http"
	}
	return "stdio"
}

// serveChat does what the Chat asks, until the chat is closed or stopped.
func (a *activation) serveChat() {
	go func() { a.cancel(a.journal.AwaitStop(a.ctx)) }()
	for a.ctx.Err() == nil {
		select {
		case job := <-a.jobs:
			job()
		case <-a.ctx.Done():
		}
	}
}

// reopen opens a chat's runtime again, no wider than limit, if it has been lost or closed.
func (a *activation) reopen(ctx context.Context, limit driver.Permission) error {
	r := a.runner
	if r.IsOpen() {
		return ctx.Err()
	}
	narrowed, err := r.Plan().Within(limit, a.owner.config.Env)
	if err == nil && narrowed != r.Plan() {
		_, err = r.Change(narrowed)
	}
	if err != nil {
		return err
	}
	if err := r.Open(ctx); err != nil {
		return fault.NotResumable(a.child.ID, r.Masked(err))
	}
	return nil
}
