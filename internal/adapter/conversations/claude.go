package conversations

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/proc"
)

const (
	sessionVariable = "CLAUDE_CODE_SESSION_ID"
	socketVariable  = "CLAUDE_CODE_MESSAGING_SOCKET"
	tokenVariable   = "CLAUDE_CODE_MESSAGING_TOKEN"
)

// ClaudeDir returns where Claude Code keeps the user's files. It may begin with a tilde.
func ClaudeDir(env []string) string {
	return cmp.Or(environ.Get(env, "CLAUDE_CONFIG_DIR"), "~/.claude")
}

func claudeHome(env []string) string {
	dir, _ := environ.Abs(env, ClaudeDir(env)) // Then nothing is found there.
	return dir
}

type claudeHost struct{ env []string }

// claudeStatus is what each running Claude Code keeps in a file named after its process.
type claudeStatus struct{ SessionID, Status string }

// status prefers that file to the environment, whose session is wrong after /clear and under --continue.
func (h claudeHost) status() (status claudeStatus) {
	// The socket is named after the process too, which helps if a script stands between us.
	pid := strings.TrimSuffix(filepath.Base(environ.Get(h.env, socketVariable)), ".sock")
	if _, err := strconv.Atoi(pid); err != nil {
		pid = strconv.Itoa(os.Getppid())
	}
	data, err := os.ReadFile(filepath.Join(claudeHome(h.env), "sessions", pid+".json"))
	if err != nil {
		return claudeStatus{SessionID: environ.Get(h.env, sessionVariable)}
	}
	_ = json.Unmarshal(data, &status) // No session is better than a wrong one.
	return status
}

func (h claudeHost) Calling(meta map[string]any) (conversation, call string) {
	call, _ = meta["claudecode/toolUseId"].(string)
	// Claude Code rewrites the file as a turn begins, so it may be caught half written.
	_ = untilWritten(context.Background(), func() (bool, error) {
		conversation = name(ClaudeCode, h.status().SessionID)
		return conversation != "" || environ.Get(h.env, sessionVariable) == "", nil
	})
	return conversation, call
}

func (h claudeHost) Wakeable() string {
	if environ.Get(h.env, socketVariable) == "" {
		return ""
	}
	return name(ClaudeCode, h.status().SessionID)
}

func (h claudeHost) Presence() Presence {
	if h.status().Status == "busy" {
		return Busy
	}
	return Ready
}

func (h claudeHost) Wake(ctx context.Context, conversation, notice string) error {
	// The socket leads to whichever conversation is open.
	if h.Wakeable() != conversation {
		return errors.New("another conversation has been opened")
	}
	conn, err := proc.Dial(environ.Get(h.env, socketVariable))
	if err != nil {
		return fmt.Errorf("the inbox of Claude Code cannot be reached: %w", err)
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	lines := json.NewEncoder(conn)
	return errors.Join(
		lines.Encode(map[string]any{"type": "auth", "token": environ.Get(h.env, tokenVariable)}),
		lines.Encode(map[string]any{"type": "user", "message": map[string]any{"role": "user", "content": notice}}),
		conn.Close(),
	)
}

// Withdraw can do nothing, which is why a turn counts as Busy.
func (claudeHost) Withdraw(context.Context, string, string) error { return nil }
