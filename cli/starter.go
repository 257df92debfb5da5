package cli

import (
	"net"
	"os"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/dsh-gateway/dsh-gateway/bridge"
	"github.com/dsh-gateway/dsh-gateway/internal/adapter/conversations"
	"github.com/dsh-gateway/dsh-gateway/internal/core/policy"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/proc"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// starter returns the person who starts a child. In a host's shell they act in its
// conversation, and can fork no other, as they may be its model.
func starter(gateway *bridge.Gateway, request seam.Request) (*seam.Caller, error) {
	me, env := gateway.Person("."), os.Environ()
	switch around := conversations.Around(env); {
	case isInCodexSandbox(env):
		return nil, seam.Errorf(seam.CodeStartFailed, "this runs in Codex's sandbox, from which no child can reach its model; use the gateway's tools, or run it outside the sandbox")
	case uuid.Validate(request.Fork) == nil:
		return nil, usage("that is no child's id; to fork a host's conversation, write claude-code:%s or codex:%[1]s", request.Fork)
	case request.Fork == "host" && len(around) > 1:
		return nil, usage("this shell is inside both Claude Code and Codex; give --fork one of %s", strings.Join(around, " and "))
	case request.Fork == "host" && len(around) == 1:
		return me.In(around[0], conversations.AnyCall), nil
	case slices.Contains(around, request.Fork):
		return me.In(request.Fork, conversations.AnyCall), nil
	case strings.Contains(request.Fork, ":"):
		return me, policy.MayForkAnother(environ.AgentSession(env))
	}
	return me, nil
}

// enclosingAgent returns the child that this command runs in, and the variable that marks
// another product's shell. Either is empty if there is none.
func enclosingAgent() (child, session string) {
	marker, _ := proc.FindMarker(nil)
	return marker.Child, environ.AgentSession(os.Environ())
}

// isInCodexSandbox also tries a socket, in case the variable outlasts an approval to leave the
// sandbox. Inside a child of ours, the seam has more to say.
func isInCodexSandbox(env []string) bool {
	if _, inside := proc.FindMarker(nil); inside || environ.Get(env, "CODEX_SANDBOX_NETWORK_DISABLED") == "" {
		return false
	}
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	return err != nil || listener.Close() != nil
}
