package serve

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"path/filepath"
	"sync"
	"time"

	"github.com/creachadair/jrpc2"

	"github.com/dsh-gateway/dsh-gateway/internal/adapter/remote/protocol"
	"github.com/dsh-gateway/dsh-gateway/internal/core/policy"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/proc"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/wire"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// A child is a near one, as an ordinary child of this machine's gateway. Each near turn is
// one activation here.
type child struct {
	workplace
	holder  *holder
	gateway *gateway
	caller  *seam.Caller
	open    protocol.Open

	asked sync.Map // by id: each open seam.Question, and for each call the channel for its reply

	// mu is held while a message is being given, so that its turn cannot end unseen.
	mu      sync.Mutex
	id      string // empty until the first turn has begun
	current *turn
}

func (h *holder) openChild(g *gateway, open protocol.Open) (_ *child, opened protocol.Opened, err error) {
	terms := open.Terms
	if err := h.options.Ceiling.Allow(policy.Ask{Permission: terms.Permission, Network: terms.Network, Setup: terms.Setup != "", Servers: len(terms.UserServers) > 0}); err != nil {
		return nil, opened, err
	}
	c := &child{holder: h, gateway: g, open: open}
	if err := c.locate(g, open); err != nil {
		return nil, opened, err
	}
	c.caller, c.id = g.service.Person(c.dir), c.recall("child")
	if err := c.checkResumed(); err != nil {
		return nil, opened, err
	}
	// An earlier session is still there if its near side died. It may be running a turn.
	if earlier := c.recall("session"); sessionID.MatchString(earlier) {
		dismiss(h.ctx, session(filepath.Join(filepath.Dir(string(h.dir)), earlier)))
	}
	if err := c.furnish(g, open); err != nil {
		return nil, opened, err
	}
	return c, protocol.Opened{Top: c.copy.Top, Empty: c.copy.IsEmpty(), Has: c.store.Latest()}, c.note("session", h.dir.id())
}

// dismiss closes another session, if it is there.
func dismiss(ctx context.Context, other session) {
	conn, err := proc.Dial(other.socket())
	if err != nil {
		return
	}
	client := jrpc2.NewClient(wire.NewLines(conn), nil)
	defer func() { _ = client.Close() }()
	for pending := true; pending; {
		_, err := client.Call(ctx, protocol.MethodClose, nil)
		pending = jrpc2.ErrorCode(err) == protocol.CodePending
	}
}

// checkResumed holds a child to today's ceiling, whatever the near side says that it has.
func (c *child) checkResumed() error {
	if c.id == "" {
		return nil
	}
	detail, err := c.caller.Get(c.id)
	if err != nil {
		return seam.Errorf(seam.CodeNotResumable, "%s no longer has the child; fork it", machine())
	}
	return c.holder.options.Ceiling.Allow(policy.Ask{Permission: detail.Permission, Network: detail.Request.Network, Servers: len(detail.Request.MCPServers) > 0})
}

// request returns the one that starts the child.
func (c *child) request(message seam.Message) seam.Request {
	terms, can := c.open.Terms, c.gateway.declared.Capabilities
	request := seam.Request{
		Provider: c.gateway.provider, Prompt: message.Text, Images: message.Images, Workspace: c.workspace(),
		Network: terms.Network, ToolFilter: terms.Filter, MCPServers: terms.UserServers, NoInstructionFiles: terms.NoInstructionFiles, Schema: terms.Schema,
		Model: terms.Model, ModelProvider: terms.ModelProvider, Effort: terms.Effort, MaxOutputTokens: terms.MaxOutputTokens, AutoReview: terms.AutoReview,
		Setup: terms.Setup, BudgetTokens: terms.BudgetTokens, Timeout: time.Duration(terms.TimeoutMs) * time.Millisecond,
	}
	if terms.Permission != seam.ProviderManaged {
		request.Permission = terms.Permission
	}
	if can.Persona {
		request.Persona = protocol.Rebase(terms.Instructions, c.copy.Top, terms.Aliases...)
	}
	if can.Continuable {
		request.Mode = seam.Continuable
	}
	if terms.MayAsk && c.holder.options.Ceiling.IsNone() { // An approval could lift a ceiling.
		request.Approvals, request.ApprovalTimeout = seam.AskPerson, c.holder.options.Patience
	}
	return request
}

// stop returns when no turn is running.
func (c *child) stop() {
	c.mu.Lock()
	t := c.current
	c.mu.Unlock()
	if t != nil {
		t.interrupt()
		<-t.ended
	}
}

// tools returns the near gateway's.
func (c *child) tools() (tools []seam.Tool) {
	for _, tool := range c.open.Terms.Tools {
		tools = append(tools, seam.Tool{
			Name: tool.Name, Description: tool.Description, InputSchema: tool.InputSchema, ReadOnly: tool.ReadOnly,
			Call: func(ctx context.Context, arguments json.RawMessage, _ func(string)) seam.ToolResult {
				return c.call(ctx, protocol.Call{Tool: tool.Name, Arguments: arguments})
			},
		})
	}
	return tools
}

func (c *child) call(ctx context.Context, call protocol.Call) seam.ToolResult {
	id, replied := rand.Text(), make(chan protocol.Reply, 1)
	c.asked.Store(id, replied)
	defer c.asked.Delete(id)
	c.holder.feed.add(protocol.Item{ID: id, Call: &call})
	select {
	case reply := <-replied:
		return seam.ToolResult{Text: reply.Text, Structured: reply.Structured, IsError: reply.IsError}
	case <-ctx.Done():
		c.holder.feed.add(protocol.Item{ID: id, Withdrawn: true})
		return seam.ToolResult{Text: "The call was cancelled.", IsError: true}
	}
}

// reply takes one that comes twice, or too late, as done.
func (c *child) reply(_ context.Context, reply protocol.Reply) (any, error) {
	switch asker, _ := c.asked.LoadAndDelete(reply.ID); asker := asker.(type) {
	case chan protocol.Reply:
		asker <- reply
	case seam.Question:
		_, _ = c.caller.Decide(asker.ID, reply.Allowed)
	}
	return struct{}{}, nil
}
