package cli

import (
	"cmp"
	"context"
	"errors"
	"net"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/dsh-gateway/dsh-gateway/bridge"
	"github.com/dsh-gateway/dsh-gateway/internal/adapter/conversations"
	"github.com/dsh-gateway/dsh-gateway/internal/core/policy"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/proc"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// startChild starts the child that the command line describes.
func (a *app) startChild(ctx context.Context, gateway *bridge.Gateway, f *requestFlags, mode seam.Mode, args []string) (seam.Receipt, error) {
	request, err := f.withPrompt(ctx, gateway, mode, args)
	if err == nil {
		err = cmp.Or(a.checkSwitchedOff(gateway, f, request), f.checkKey())
	}
	if err != nil {
		return seam.Receipt{}, err
	}
	defer warnOfUnreadInput(args, f.stdin)
	me, err := starter(gateway, request)
	if err != nil {
		return seam.Receipt{}, err
	}
	began := time.Now()
	receipt, err := me.Start(ctx, request)
	if seam.CodeOf(err) == seam.CodeUnsupportedCapability && request.Mode == seam.Continuable {
		if provider, _ := gateway.Describe(ctx, request.Provider); provider.Remote != nil && provider.Remote.Pooled {
			a.notef("A child of %s is one-shot, as its conversation stays on one machine of the pool.", request.Provider)
			request.Mode = seam.OneShot
			receipt, err = me.Start(ctx, request)
		}
	}
	if seam.CodeOf(err) == seam.CodeStartFailed && request.Timeout > 0 && time.Since(began) >= request.Timeout {
		err = errors.Join(err, context.DeadlineExceeded)
	}
	noteReuse(me, receipt)
	return receipt, err
}

// noteReuse speaks even with -q, as the child may be of another task than this command line's.
func noteReuse(me *seam.Caller, receipt seam.Receipt) {
	if receipt.Reused {
		child, _ := me.Get(receipt.ID) // Its id says enough.
		warnf("%s (%q in %q) already has this key, so nothing was started; to do the work again, use a new key", receipt.ID, child.Label, child.Workspace)
	}
}

// noteStart says what a start left out, for a command that does not show the child's events.
// That may be a check or a restriction, so it does so even with -q.
func noteStart(receipt seam.Receipt) {
	if receipt.Notice != "" {
		warnf("%s", receipt.Notice)
	}
}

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
