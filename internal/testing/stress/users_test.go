package stress

import (
	"context"
	"encoding/json"
	"math/rand/v2"
	"os"
	"strings"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/wire"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

type object = map[string]any

// messagesEach is how many messages a child or a chat gets, to keep histories short.
const messagesEach = 8

// floodCue asks for an answer that overflows a pipe.
const floodCue = "Flood."

var flood = strings.Repeat("All work and no play. ", 5000)

// Claude Code is rare because it takes the longest to start.
func someProvider(random *rand.Rand) string {
	return pick(random, "codex", "codex", "codex", "codex", "codex", "spawn", "spawn", "claude-code")
}

// A shared child gets messages from several senders at once.
type shared struct {
	id   string
	room int
}

func (r *run) share(slot int) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.current[slot].room--; r.current[slot].room < 0 {
		return ""
	}
	return r.current[slot].id
}

func (r *run) receipt(args ...string) (receipt seam.Receipt, err error) {
	output, err := r.try(append(args, "--json")...)
	// A sender that was killed after it printed its receipt has still given one.
	if json.Unmarshal(output, &receipt) == nil && receipt.MessageID != "" {
		return receipt, nil
	}
	return receipt, err
}

// useCommands starts a child, or sends one a message with a key until it has a receipt.
func (r *run) useCommands(storm context.Context, random *rand.Rand) {
	slot := random.IntN(len(r.current))
	child := r.share(slot)
	if child == "" {
		m := r.write(false)
		if receipt, err := r.receipt("start", "-p", someProvider(random), fullAccess, m.text()); err == nil {
			r.accept(m)
			r.mu.Lock()
			defer r.mu.Unlock()
			r.current[slot] = shared{receipt.ID, messagesEach}
		}
		return
	}
	m := r.write(random.IntN(3) == 0)
	args := []string{"send", child, "--key", m.text(), m.text()}
	if m.steer {
		args = append(args, "--steer")
	}
	var first seam.Receipt
	for wanted, spare := 1+m.number%2, 3; wanted > 0; {
		receipt, err := r.receipt(args...)
		switch {
		case err != nil:
			r.retried()
			// The last kill may take a moment to show.
			if storm.Err() != nil {
				if spare--; spare == 0 {
					r.t.Errorf("nothing is being killed, and a send still fails: %v", err)
					return
				}
			}
			continue
		case first.MessageID != "" && receipt.MessageID != first.MessageID:
			r.t.Errorf("one key gave the receipts %+v and %+v", first, receipt)
		}
		first, wanted = receipt, wanted-1
		r.accept(m)
	}
	r.advance()
	time.Sleep(time.Duration(random.IntN(400)) * time.Millisecond) // Or no child would ever settle.
}

// A client is at the other end of a door.
type client struct {
	*run
	conn *wire.Conn
}

// call reports whether the door gave a result.
func (c client) call(method string, params object, result any) bool {
	ctx := c.step()
	err := c.conn.Call(ctx, method, params, result)
	if ctx.Err() != nil {
		c.t.Errorf("a door never answered %s", method)
	}
	return err == nil
}

// useDoor is one client's visit. The doors take no keys, so a message that gets no
// answer is not sent again.
func (r *run) useDoor(storm context.Context, random *rand.Rand) {
	kind := pick(random, "mcp", "mcp", "acp", "acp", "sdk", "stalled")
	ctx := r.step()
	cmd := r.Command(ctx, gateway, strings.Replace(kind, "stalled", "acp", 1), "-p", someProvider(random), fullAccess)
	input, _ := cmd.StdinPipe() // A failure shows in Start.
	output, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		r.t.Error(err)
		return
	}
	stalled, leaving := make(chan struct{}, 1), make(chan struct{})
	c := client{r, wire.Connect(wire.Duplex(output, input), wire.Handler{Notify: func(_ string, params json.RawMessage) {
		if strings.Contains(string(params), flood[:20]) && len(stalled) == 0 {
			stalled <- struct{}{}
			<-leaving
		}
	}})}
	switch kind {
	case "mcp":
		c.delegate(storm)
	case "acp":
		c.chat(storm)
	case "sdk":
		c.drive(storm)
	case "stalled":
		c.stall(stalled)
	}
	_ = c.conn.Close()
	close(leaving)
	// A door that was killed has no exit code, and 2 is that of a panic.
	if err := cmd.Wait(); ctx.Err() != nil || cmd.ProcessState.ExitCode() == 2 {
		r.t.Errorf("the %s door did not end well when its client left: %v", kind, err)
	}
}

// greet opens an MCP connection as the host of this name.
func (c client) greet(host string) bool {
	return c.call("initialize", object{"protocolVersion": "2025-06-18", "capabilities": object{}, "clientInfo": object{"name": host, "version": "1"}}, nil) &&
		c.conn.Notify(c.step(), "notifications/initialized", object{}) == nil
}

func (c client) delegate(storm context.Context) {
	if !c.greet("host") {
		return
	}
	child := ""
	for i := 0; i < messagesEach/2 && storm.Err() == nil; i++ {
		m := c.write(child != "")
		params := object{"name": "send_message", "arguments": object{"agent_id": child, "message": m.text()}}
		if child == "" {
			params = object{"name": "subagent", "arguments": object{"description": "Work", "prompt": m.text(), "run_in_background": true}}
		}
		var result struct {
			IsError           bool
			StructuredContent seam.Receipt
		}
		if !c.call("tools/call", params, &result) || result.IsError {
			return
		}
		child = result.StructuredContent.ID
		c.accept(m)
	}
}

func (c client) newChat() (id string) {
	var session struct{ SessionID string }
	_ = c.call("initialize", object{"protocolVersion": 1}, nil) && c.call("session/new", object{"cwd": c.Workspace, "mcpServers": []any{}}, &session)
	return session.SessionID
}

func prompt(session, text string) object {
	blocks := []object{{"type": "text", "text": text}}
	return object{"sessionId": session, "prompt": blocks, "contentBlocks": blocks}
}

// chat goes on after a failed turn, since the next prompt must resume the chat.
func (c client) chat(storm context.Context) {
	session := c.newChat()
	for i := 0; session != "" && i < messagesEach/2 && storm.Err() == nil; i++ {
		if m := c.write(false); c.call("session/prompt", prompt(session, m.text()), nil) {
			c.accept(m)
		}
	}
}

// drive has no receipt to count: the SDK door answers a prompt before it is on disk.
func (c client) drive(storm context.Context) {
	ok := c.call("initialize", object{"cwd": c.Workspace}, nil)
	for i := 0; ok && i < messagesEach/2 && storm.Err() == nil; i++ {
		ok = c.call("session/prompt", prompt("s", c.write(false).text()), nil) && c.call("session/wait", object{"sessionId": "s"}, nil)
	}
}

// stall stops reading in the middle of an answer, and leaves a moment later.
func (c client) stall(stalled chan struct{}) {
	session, answered := c.newChat(), make(chan struct{})
	go func() {
		defer close(answered)
		c.call("session/prompt", prompt(session, floodCue), nil)
	}()
	select {
	case <-stalled:
		stalled <- struct{}{}
		c.stalledOne()
		time.Sleep(500 * time.Millisecond)
	case <-answered:
	}
	_ = c.conn.Close()
	<-answered
}

// stallReader follows a child for a while, into a pipe that is full.
func (r *run) stallReader(storm context.Context, random *rand.Rand) {
	ctx, cancel := context.WithTimeout(storm, 3*time.Second)
	defer cancel()
	r.mu.Lock()
	child := pick(random, r.current[:]...).id
	r.mu.Unlock()
	if child == "" {
		time.Sleep(100 * time.Millisecond)
		return
	}
	unread, full, err := os.Pipe()
	if err != nil {
		r.t.Error(err)
		return
	}
	defer func() { _, _ = unread.Close(), full.Close() }()
	_ = full.SetWriteDeadline(time.Now().Add(100 * time.Millisecond))
	_, _ = full.WriteString(flood) // It stops when the pipe is full.
	cmd := r.Command(ctx, gateway, "logs", "--follow", child)
	cmd.Stdout = full
	if _ = cmd.Run(); cmd.ProcessState != nil && !cmd.ProcessState.Exited() {
		r.stalledOne()
	}
	<-ctx.Done()
}
