package bridge

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dsh-gateway/dsh-gateway/internal/adapter/conversations"
	"github.com/dsh-gateway/dsh-gateway/internal/app/wake"
	"github.com/dsh-gateway/dsh-gateway/internal/core/inner"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/proc"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// rootsTimeout is how long a host has to name its roots for a call.
const rootsTimeout = 10 * time.Second

// A hostLink is the MCP door's knowledge of its one host.
type hostLink struct {
	gateway *Gateway
	// workspace, if the door was given one, stands in for the host's roots.
	workspace string
	// wakes is off for a host that has no tool to read what it would be woken for.
	wakes bool

	met  atomic.Pointer[acquaintance] // nil until the host has introduced itself
	root atomic.Pointer[seam.Caller]  // the host as it was last located
}

// An acquaintance is what follows from the handshake. product and waker are nil unless the
// host is Claude Code or Codex.
type acquaintance struct {
	session *mcp.ServerSession
	product conversations.Host
	waker   *wake.Waker
}

type metaKey struct{}

// attach has the link follow what the host sends. detach returns when no notice is under way.
func (l *hostLink) attach(ctx context.Context, server *mcp.Server) (detach func()) {
	lifetime, cancel := context.WithCancel(ctx)
	var waking sync.WaitGroup
	server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
			// A host may skip the notification that it is initialized, so any message after the handshake will do.
			if session, ok := request.GetSession().(*mcp.ServerSession); ok && l.met.Load() == nil {
				if met := l.meet(session); met != nil && l.met.CompareAndSwap(nil, met) && met.waker != nil {
					waking.Go(func() { met.waker.Run(lifetime) })
				}
			}
			if call, ok := request.(*mcp.CallToolRequest); ok && call.Params != nil {
				ctx = context.WithValue(ctx, metaKey{}, call.Params.GetMeta())
			}
			return next(ctx, method, request)
		}
	})
	return func() { cancel(); waking.Wait() }
}

func (l *hostLink) meet(session *mcp.ServerSession) *acquaintance {
	g, hello := l.gateway, session.InitializeParams()
	if hello == nil || hello.ClientInfo == nil {
		return nil
	}
	met := &acquaintance{session: session}
	// Inside a child the host is that child's runtime, which the seam drives.
	if _, inside := proc.FindMarker(g.givenEnv); !inside {
		met.product = g.machine().Recognize(hello.ClientInfo.Name)
	}
	if met.product != nil && l.wakes {
		met.waker = wake.New(wake.Config{
			Host: met.product, Outstanding: l.outstanding, Locks: filepath.Join(g.home, "waking"), Log: g.progress,
			// A file that cannot be read may be the one that says no.
			Enabled: func() bool { c, _, err := g.load(); return err == nil && c.Wake },
		})
	}
	return met
}

// outstanding asks for the roots only if no call has, as in a conversation that has just been resumed.
func (l *hostLink) outstanding(ctx context.Context, conversation string) ([]inner.Matter, error) {
	if l.root.Load() == nil {
		if _, err := l.locate(ctx); err != nil {
			return nil, err
		}
	}
	return inner.Of(l.root.Load().In(conversation, "")).Outstanding()
}

// begin returns nil if there is no host, or it is never woken.
func (l *hostLink) begin() *wake.Call {
	if l == nil || l.met.Load() == nil {
		return nil
	}
	return l.met.Load().waker.Begin()
}

// locate asks the host for its roots at each call, as they can change.
func (l *hostLink) locate(ctx context.Context) (p place, err error) {
	met := l.met.Load()
	if met == nil {
		return place{}, invalid("the host has not introduced itself; send initialize with clientInfo first")
	}
	hello, workspace := met.session.InitializeParams(), l.workspace
	if hello.Capabilities != nil && hello.Capabilities.RootsV2 != nil && workspace == "" { //nolint:staticcheck // Roots are deprecated, and still how hosts name their project.
		if p.roots, err = rootsOf(ctx, met.session); err != nil {
			return place{}, err
		}
	}
	if p.roots != nil {
		workspace = p.roots[0]
	}
	p.Caller = l.gateway.Host(hello.ClientInfo.Name, cmp.Or(workspace, "."))
	if l.root.Store(p.Caller); workspace != "" && p.roots == nil {
		p.roots = []string{p.Workspace()}
	}
	if meta, isCall := ctx.Value(metaKey{}).(map[string]any); isCall && met.product != nil {
		var call string
		p.conversation, call = met.product.Calling(meta)
		p.Caller = p.In(p.conversation, call)
	}
	return p, nil
}

// rootsOf returns the real paths of those roots that are directories here.
func rootsOf(ctx context.Context, session *mcp.ServerSession) (dirs []string, _ error) {
	ctx, cancel := context.WithTimeout(ctx, rootsTimeout)
	defer cancel()
	listed, err := session.ListRoots(ctx, nil) //nolint:staticcheck // As above.
	if err != nil {
		return nil, fmt.Errorf("the host did not list its roots (%w); start the gateway with --cwd", err)
	}
	for _, root := range listed.Roots {
		if address, err := url.Parse(root.URI); err == nil && address.Scheme == "file" {
			if dir, err := filepath.EvalSymlinks(address.Path); err == nil {
				dirs = append(dirs, dir)
			}
		}
	}
	return dirs, nil
}
