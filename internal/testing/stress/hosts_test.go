package stress

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"path/filepath"
	"strings"
	"sync"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/wire"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// listen serves each connection to a new socket of the trial, until that ends.
func (j *trial) listen(name string, serve func(*net.UnixConn)) (path string) {
	path = filepath.Join(j.Dir, name)
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: path, Net: "unix"})
	j.must(err)
	var serving sync.WaitGroup
	serving.Go(func() {
		for conn, err := listener.AcceptUnix(); err == nil; conn, err = listener.AcceptUnix() {
			serving.Go(func() {
				defer func() { _ = conn.Close() }()
				serve(conn)
			})
		}
	})
	j.t.Cleanup(func() {
		_ = listener.Close()
		serving.Wait()
	})
	return path
}

// A host stands in for Claude Code: it has an inbox, and starts its door again when that dies.
type host struct {
	*trial
	inbox   string
	notices chan string
	door    client
	// gone is closed when the door has exited.
	gone chan struct{}
}

// open starts a door, unless one lives.
func (h *host) open() error {
	select {
	case <-h.gone:
	default:
		return nil
	}
	cmd := h.command(h.t.Context(), gateway, "mcp", "-p", h.provider, fullAccess, "--cwd", h.Workspace)
	cmd.Env = append(cmd.Env, "CLAUDE_CODE_SESSION_ID=stand-in", "CLAUDE_CODE_MESSAGING_SOCKET="+h.inbox, "CLAUDE_CODE_MESSAGING_TOKEN=made-up")
	input, _ := cmd.StdinPipe() // A failure shows in Start.
	output, _ := cmd.StdoutPipe()
	h.must(cmd.Start())
	gone := make(chan struct{})
	h.door, h.gone = client{h.run, wire.Connect(wire.Duplex(output, input), wire.Handler{})}, gone
	go func() {
		defer close(gone)
		_ = cmd.Wait()
	}()
	if !h.door.greet("claude-code") {
		return h.close()
	}
	return nil
}

var errDoorGone = errors.New("the door has gone")

func (h *host) close() error {
	_ = h.door.conn.Close()
	<-h.gone
	return errDoorGone
}

// use calls a tool, and returns the id and the text of its result.
func (h *host) use(tool string, arguments object) (id, text string, _ error) {
	if err := h.open(); err != nil {
		return "", "", err
	}
	var result struct {
		IsError           bool
		Content           []struct{ Text string }
		StructuredContent struct{ ID string }
	}
	if !h.door.call("tools/call", object{"name": tool, "arguments": arguments}, &result) {
		return "", "", h.close()
	}
	if text = fmt.Sprint(result.Content); result.IsError {
		return "", text, errors.New(text)
	}
	return result.StructuredContent.ID, text, nil
}

// sleep makes no call until a notice names the child.
func (h *host) sleep(ctx context.Context, child string) error {
	if err := h.open(); err != nil {
		return err
	}
	for {
		select {
		case notice := <-h.notices:
			if strings.Contains(notice, "Agent "+child+" has ended") {
				return nil
			}
		case <-h.gone:
			return errDoorGone
		case <-ctx.Done():
			h.t.Fatalf("the door lives, and the host was never woken for %s: %+v", child, h.children())
		}
	}
}

// wake has a host give a child two tasks. It learns of each end only by a notice.
func (j *trial) wake() {
	h := &host{trial: j, notices: make(chan string, 100), gone: make(chan struct{})}
	close(h.gone)
	h.inbox = j.listen("inbox", func(conn *net.UnixConn) {
		notice, _ := io.ReadAll(conn) // A door may be killed as it writes.
		j.storm.beat()
		h.notices <- string(notice)
	})
	j.begin(2)
	child := ""
	task := func() error {
		var m *message
		j.persist(func() (err error) {
			// The door takes no keys, so each attempt is a new message.
			if m = j.write(child != ""); child == "" {
				child, _, err = h.use("subagent", object{"description": "Work", "prompt": m.text(), "run_in_background": true})
			} else {
				_, _, err = h.use("send_message", object{"agent_id": child, "message": m.text()})
			}
			return err
		})
		j.accept(m)
		j.persist(func() error { return h.sleep(j.step(), child) })
		_, text, err := h.use("wait_agent", object{"agent_ids": []string{child}})
		for len(h.notices) > 0 { // A new door repeats a notice that is still unread.
			<-h.notices
		}
		if err == nil && !strings.Contains(text, m.text()) {
			return fmt.Errorf("the answer to %s is %s", m.text(), text)
		}
		return err
	}
	j.persist(task)
	j.persist(task)
	j.storm.calm()
	_ = h.close()
}

// far gives a child on another machine two tasks, each of which adds a line to a file.
func (j *trial) far() {
	far := j.machines[1]
	// The far gateway must not descend from the near one, whose keeper would end it with the link.
	link := j.listen("link", func(conn *net.UnixConn) {
		file, err := conn.File()
		if err != nil {
			j.t.Error(err)
			return
		}
		defer func() { _ = file.Close() }()
		// A session whose near owner was killed as it began lasts as long as this patience.
		cmd := far.command(j.t.Context(), gateway, "serve", "--patience", "20s")
		cmd.Stdin, cmd.Stdout = file, file
		_ = cmd.Run() // It may be killed.
	})
	j.must(j.WriteFile(j.root+filepath.Join(j.GatewayHome, "config.yaml"),
		fmt.Sprintf("providers:\n  box: {kind: remote, provider: %s, command: [socat, STDIO, %q]}\n", j.provider, "UNIX-CONNECT:"+link)))
	j.begin(2)
	id := j.tell("start", "-p", "box", fullAccess)
	j.complete(id)
	j.tell("send", id)
	j.complete(id)
	j.storm.calm()

	ask[seam.Applied](j.world, "apply", id)
	log, events := j.checkout().Read("log"), ask[seam.Event](j.world, "logs", id)
	message, streamed := "", ""
	for _, event := range events {
		switch {
		case event.Type == seam.EventMessage:
			if message, streamed = event.Text, ""; strings.Count(log, message) > 1 {
				j.t.Errorf("the change for %s arrived twice: %q%s", message, log, outline(events))
			}
		case event.Type == seam.EventText:
			streamed += event.Text
		case event.Result == nil || event.Result.StopReason != seam.Completed:
		case event.Result.Output != streamed || !strings.HasSuffix(streamed, " "+message):
			j.t.Errorf("%s has the answer %q, which was streamed as %q%s", message, event.Result.Output, streamed, outline(events))
		case strings.HasPrefix(streamed, "Did") && !strings.Contains(log, message):
			j.t.Errorf("the change for %s never arrived: %q%s", message, log, outline(events))
		}
	}
}
