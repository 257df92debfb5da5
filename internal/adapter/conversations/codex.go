package conversations

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/adapter/runtimes"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/proc"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/version"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/wire"
)

// codexPatience bounds one errand of a second Codex.
const codexPatience = 30 * time.Second

type object = map[string]any

// A codexHost serves one thread, which it learns of only by a call.
type codexHost struct {
	Machine

	mu         sync.Mutex
	thread     string
	unattended bool
}

func (h *codexHost) Calling(meta map[string]any) (conversation, call string) {
	thread, _ := meta["threadId"].(string)
	call, _ = meta["callId"].(string)
	turn, _ := meta["x-codex-turn-metadata"].(object)
	h.mu.Lock()
	defer h.mu.Unlock()
	// "codex exec" would swallow a notice, and a sub-agent is its parent's to drive.
	h.unattended = h.unattended || turn["turn_trigger"] == "exec" || turn["thread_source"] == "subagent"
	conversation = name(Codex, thread)
	h.thread = cmp.Or(conversation, h.thread)
	return conversation, call
}

func (h *codexHost) Wakeable() string {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.unattended {
		return ""
	}
	return h.thread
}

// Presence is Away under a daemon that has no client left. That keeps a thread for a minute
// after its user has quit, and would run a turn that nobody watches.
func (h *codexHost) Presence() Presence {
	home := h.codexHome()
	var daemon struct{ PID int }
	record, _ := os.ReadFile(filepath.Join(home, "app-server-daemon", "daemon.pid"))
	if json.Unmarshal(record, &daemon) == nil && daemon.PID == os.Getppid() && proc.Deserted(filepath.Join(home, "app-server-control", "app-server-control.sock")) {
		return Away
	}
	return Ready
}

// Wake goes by the command, which also tells a daemon to look at once.
func (h *codexHost) Wake(ctx context.Context, conversation, notice string) error {
	return h.runCodex(ctx, "queue", "--thread", idOf(conversation), "--message", notice)
}

func (h *codexHost) Withdraw(ctx context.Context, conversation, prefix string) error {
	return h.askCodex(ctx, func(ctx context.Context, conn *wire.Conn) error {
		var queue struct {
			Data []struct {
				ID    string
				Input content
			}
		}
		err := conn.Call(ctx, "thread/queue/list", object{"threadId": idOf(conversation)}, &queue)
		for _, queued := range queue.Data {
			if strings.HasPrefix(queued.Input.text(), prefix) {
				err = errors.Join(err, conn.Call(ctx, "thread/queue/delete", object{"threadId": idOf(conversation), "queuedSubmissionId": queued.ID}, nil))
			}
		}
		return err
	})
}

// CanWakeCodex says why no thread could be woken from this environment, if none could.
func (m Machine) CanWakeCodex(ctx context.Context) error { return m.runCodex(ctx, "queue", "--help") }

// CodexDir returns where Codex keeps the user's files. It may begin with a tilde.
func CodexDir(env []string) string { return cmp.Or(environ.Get(env, "CODEX_HOME"), "~/.codex") }

func (m Machine) codexHome() string {
	dir, _ := environ.Abs(m.Env, CodexDir(m.Env)) // Then nothing is found there.
	return dir
}

// codex prepares a second Codex on the host's own home. It asks no model, so it gets no
// login. It is not sandboxed, so it keeps out of the project, where a child can write.
func (m Machine) codex(args ...string) (proc.Command, error) {
	path, _ := environ.OutsidePath(m.Env)
	env := environ.Policy{Set: map[string]string{"PATH": path, "PWD": "/", "CODEX_HOME": m.codexHome()}}.Apply(m.Env)
	program, _ := environ.LookPath(env, "codex") // The pinned one will do.
	if program = cmp.Or(program, runtimes.Codex.Executable(m.Runtimes)); program == "" {
		return proc.Command{}, errors.New("no codex is on PATH; put it there, or run `dsh-gateway install codex`")
	}
	return proc.Command{Argv: append([]string{program}, args...), Dir: "/", Env: env}, nil
}

func (m Machine) runCodex(ctx context.Context, args ...string) error {
	command, err := m.codex(args...)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, codexPatience)
	defer cancel()
	var complaint bytes.Buffer
	status, err := proc.Run(ctx, command, proc.Streams{Stderr: &complaint})
	if err == nil && status != 0 {
		err = fmt.Errorf("`codex %s` failed: %.500s", args[0], strings.TrimSpace(complaint.String()))
	}
	return err
}

func (m Machine) askCodex(ctx context.Context, ask func(context.Context, *wire.Conn) error) error {
	command, err := m.codex("app-server")
	if err != nil {
		return err
	}
	process, err := proc.Start(command)
	if err != nil {
		return err
	}
	conn := wire.Connect(process, wire.Handler{})
	defer func() { _ = conn.Close() }() // The answers are all that counts.
	ctx, cancel := context.WithTimeout(ctx, codexPatience)
	defer cancel()
	hello := object{"clientInfo": object{"name": version.Name, "version": version.String()}, "capabilities": object{"experimentalApi": true}}
	if err := conn.Call(ctx, "initialize", hello, nil); err != nil {
		return err
	}
	return ask(ctx, conn)
}
