package bridge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dsh-gateway/dsh-gateway/internal/adapter/mcpserve"
	"github.com/dsh-gateway/dsh-gateway/internal/app/config"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/version"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// MCPOptions configure the MCP door.
type MCPOptions struct {
	// Defaults fill what a tool row and a call leave empty. If they name a
	// provider, the one delegation tool is "subagent", and they win over its row.
	// Otherwise each row is a tool.
	Defaults seam.Request
	// Row, if set, names the tool row to serve alone, as "subagent".
	Row string
	// Adjust, if set, may change or refuse the request that a tool's row and the
	// Defaults make, before a call completes it. Unlike Defaults, it can clear
	// what a row sets. It is called whenever the rows are read, also concurrently.
	Adjust func(tool string, request *seam.Request) error
	// WaitLimit bounds how long a call blocks before it says "still running".
	// The default is 50 seconds, as some hosts silently give up at 60.
	WaitLimit time.Duration
	// Compat, if "codex", serves the tools of "codex mcp-server" instead. Their
	// calls have no WaitLimit, and the provider defaults to codex.
	Compat string
}

// protocolVersions are those in which a server may ask for the host's roots.
var protocolVersions = []string{"2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"}

// How long a host has to name its roots for a call, and for a list of the tools.
const (
	rootsTimeout   = 10 * time.Second
	listingTimeout = 2 * time.Second
)

// ServeMCP serves the delegation tools to the host at the other end of stream,
// until that hangs up or ctx ends. The children of calls still in flight are then
// stopped; the others go on if the gateway has Options.Detach.
func (g *Gateway) ServeMCP(ctx context.Context, stream io.ReadWriteCloser, options MCPOptions) error {
	server := mcp.NewServer(&mcp.Implementation{Name: version.Name, Version: version.String()}, &mcp.ServerOptions{
		SupportedProtocolVersions: protocolVersions,
		Capabilities:              &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}},
	})
	box := &toolbox{gateway: g, offer: offer{options.Row, options.Defaults, options.Adjust, options.Defaults.Workspace}, waitLimit: cmp.Or(options.WaitLimit, 50*time.Second), stopsAbandoned: true}
	if options.Defaults.Key != "" {
		return invalid("a key names one start, and would give every call the same child; leave it out of the defaults")
	}
	box.locate = func(ctx context.Context) (place, error) {
		for session := range server.Sessions() { // There is only ever the one.
			return g.locateHost(ctx, session, options.Defaults.Workspace)
		}
		return place{}, errors.New("the host has gone")
	}
	addTools := box.addTools
	switch options.Compat {
	case "":
	case "codex":
		addTools, box.waitLimit = box.addCodexTools, 0
		if !box.offer.single() {
			box.offer.defaults.Provider = config.KindCodex
		}
	default:
		return invalid("there is no compatibility with %q; the only one is codex", options.Compat)
	}
	// A door for one provider offers all that it can do. If it cannot start, each call says why.
	if r, err := g.row(box.offer, "subagent"); err == nil && r.provider.Ready {
		_, _ = g.Describe(ctx, r.provider.Name)
	}
	if err := addTools(server); err != nil {
		return err
	}
	if err := g.check(box.offer); err != nil {
		return err
	}
	session, err := server.Connect(ctx, mcpserve.Transport(stream), nil)
	if err != nil {
		return err
	}
	// Ending the stream, unlike closing the session, cancels the calls in flight.
	defer context.AfterFunc(ctx, func() { _ = stream.Close() })()
	if err := session.Wait(); err != nil && ctx.Err() == nil && !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

// addTools offers the tools of the directory that the door was started in. A host may work
// in another, so whenever it lists them they become those of its first root.
func (b *toolbox) addTools(server *mcp.Server) error {
	var mu sync.Mutex
	var listed []seam.Tool
	list := func(o offer) error {
		tools, err := b.tools(o, false)
		if err != nil {
			return err
		}
		mu.Lock()
		defer mu.Unlock()
		mcpserve.Add(server, tools)
		for _, old := range listed {
			if !slices.ContainsFunc(tools, func(tool seam.Tool) bool { return tool.Name == old.Name }) {
				server.RemoveTools(old.Name)
			}
		}
		listed = tools
		return nil
	}
	server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
			if method == "tools/list" {
				locating, cancel := context.WithTimeout(ctx, listingTimeout)
				defer cancel()
				if p, err := b.locate(locating); err == nil && p.roots != nil {
					_ = list(call{toolbox: b, place: p}.offered()) // The tools stay, and each call reports the fault.
				}
			}
			return next(ctx, method, request)
		}
	})
	return list(b.offer)
}

// locateHost asks the host for its roots at each call, as they can change. A
// workspace given to the door stands in for them.
func (g *Gateway) locateHost(ctx context.Context, session *mcp.ServerSession, workspace string) (place, error) {
	var p place
	host := session.InitializeParams()
	if host == nil || host.ClientInfo == nil {
		return place{}, invalid("the host has not introduced itself; send initialize with clientInfo first")
	}
	if host.Capabilities != nil && host.Capabilities.RootsV2 != nil && workspace == "" { //nolint:staticcheck // Roots are deprecated, and still how hosts name their project.
		ctx, cancel := context.WithTimeout(ctx, rootsTimeout)
		defer cancel()
		listed, err := session.ListRoots(ctx, nil) //nolint:staticcheck // As above.
		if err != nil {
			return place{}, fmt.Errorf("the host did not list its roots (%w); start the gateway with --cwd", err)
		}
		for _, root := range listed.Roots {
			p.roots = appendDirectory(p.roots, root.URI)
		}
	}
	if p.roots != nil {
		workspace = p.roots[0]
	}
	p.Caller = g.Host(host.ClientInfo.Name, cmp.Or(workspace, "."))
	if workspace != "" && p.roots == nil {
		p.roots = []string{p.Workspace()}
	}
	return p, nil
}

// appendDirectory adds the real path of a file URI, if it has one.
func appendDirectory(dirs []string, uri string) []string {
	if address, err := url.Parse(uri); err == nil && address.Scheme == "file" {
		if dir, err := filepath.EvalSymlinks(address.Path); err == nil {
			return append(dirs, dir)
		}
	}
	return dirs
}
