// Package conversations knows Claude Code and Codex as hosts: which of their conversations
// is calling, what has been said in it, and how to wake it. docs/internals/hosts.md has the
// behaviour of each that this rests on.
//
// A conversation is named as in "claude-code:SESSION" or "codex:THREAD".
package conversations

import (
	"context"
	"regexp"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// The products, which also begin the names of their conversations.
const (
	ClaudeCode = "claude-code"
	Codex      = "codex"
)

// A Machine is where the hosts are found.
type Machine struct {
	Env []string
	// Runtimes holds the pinned Codex, which stands in if none is on PATH.
	Runtimes string
}

// A Host is the program that has started this process as its MCP server. It is safe for
// concurrent use.
type Host interface {
	// Calling returns the conversation that has made a call with this _meta, and the
	// host's id for that call. Either is empty if it is unknown.
	Calling(meta map[string]any) (conversation, call string)
	// Wakeable returns the one conversation that may be woken now, or "".
	Wakeable() string
	// Presence says whether this is a good time.
	Presence() Presence
	// Wake has the conversation's model read the notice, in a turn of its own if need be.
	Wake(ctx context.Context, conversation, notice string) error
	// Withdraw takes back the notices that start with prefix, where the host still has them queued.
	Withdraw(ctx context.Context, conversation, prefix string) error
}

// A Presence is what can be told of a conversation from outside.
type Presence int

const (
	// Ready is also the answer in doubt.
	Ready Presence = iota
	// Busy means that a turn is running, and that a notice could not be taken back.
	Busy
	// Away means that the user has left.
	Away
)

// Recognize returns the host that gives this name in its MCP handshake, or nil. The
// environment would not do, as any host inherits that of the shell that started it.
func (m Machine) Recognize(client string) Host {
	switch client {
	case "claude-code":
		return claudeHost{m.Env}
	case "codex-mcp-client":
		return &codexHost{Machine: m}
	}
	return nil
}

// AnyCall stands for the call of a shell command, whose id is not known.
const AnyCall = "*"

// Around returns the conversations whose shell has this environment. One host can run inside the other.
func Around(env []string) []string {
	return strings.Fields(name(ClaudeCode, environ.Get(env, sessionVariable)) + " " + name(Codex, environ.Get(env, "CODEX_THREAD_ID")))
}

// Recall returns what has been said in a conversation, without reasoning and without the
// calls that are still in flight. call, unless empty, is one of those.
func (m Machine) Recall(ctx context.Context, conversation, call string) ([]driver.Event, error) {
	switch product, id, _ := strings.Cut(conversation, ":"); {
	case name(product, id) == "":
	case product == ClaudeCode:
		return recallClaude(ctx, claudeHome(m.Env), id, call)
	case product == Codex:
		return m.recallCodex(ctx, id)
	}
	return nil, driver.Errorf(driver.CodeInvalidRequest, "%q names no conversation; write claude-code:SESSION or codex:THREAD, with the whole id", conversation)
}

// identifier admits nothing that means something in a path, a pattern or a command line.
var identifier = regexp.MustCompile(`^\w[\w-]{0,127}$`)

// name returns "" for what is no id.
func name(product, id string) string {
	if !identifier.MatchString(id) {
		return ""
	}
	return product + ":" + id
}

func idOf(conversation string) string {
	_, id, _ := strings.Cut(conversation, ":")
	return id
}
