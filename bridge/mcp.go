package bridge

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dsh-gateway/dsh-gateway/internal/adapter/mcpserve"
	"github.com/dsh-gateway/dsh-gateway/internal/app/config"
	"github.com/dsh-gateway/dsh-gateway/internal/core/inner"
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
	// WaitLimit bounds how long a call blocks before it says "still running".
	// The default is 50 seconds, as some hosts silently give up at 60.
	WaitLimit time.Duration
	// Compat, if "codex", serves the tools of "codex mcp-server" instead. Their
	// calls have no WaitLimit, and the provider defaults to codex.
	Compat string

	innerMCPOptions
}

type innerMCPOptions = inner.Part[struct {
	// Adjust, if set, may change or refuse the request that a tool's row and the
	// Defaults make, before a call completes it. Unlike Defaults, it can clear
	// what a row sets. It is called whenever the rows are read, also concurrently.
	Adjust func(tool string, request *seam.Request) error
}]

// protocolVersions are those in which a server may ask for the host's roots.
var protocolVersions = []string{"2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"}

// listingTimeout is how long a host has to name its roots for a list of the tools.
const listingTimeout = 2 * time.Second

// ServeMCP serves the delegation tools to the host at the other end of stream,
// until that hangs up or ctx ends. The children of calls still in flight are then
// stopped; the others go on if the gateway has Options.Detach.
func (g *Gateway) ServeMCP(ctx context.Context, stream io.ReadWriteCloser, options MCPOptions) error {
	if options.Defaults.Key != "" {
		return invalid("a key names one start, and would give every call the same child; leave it out of the defaults")
	}
	link := &hostLink{gateway: g, workspace: options.Defaults.Workspace, wakes: options.Compat == ""}
	box := &toolbox{
		gateway: g, offer: offer{options.Row, options.Defaults, inner.Of(&options).Adjust, options.Defaults.Workspace}, waitLimit: cmp.Or(options.WaitLimit, 50*time.Second),
		locate: link.locate, host: link, reminds: options.Compat == "",
	}
	settings := &mcp.ServerOptions{SupportedProtocolVersions: protocolVersions, Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}}}
	addTools := box.addTools
	switch options.Compat {
	case "":
		settings.Instructions, settings.Capabilities.Prompts = instructions, &mcp.PromptCapabilities{}
	case "codex":
		addTools, box.waitLimit = box.addCodexTools, 0
		if !box.offer.single() {
			box.offer.defaults.Provider = config.KindCodex
		}
	default:
		return invalid("there is no compatibility with %q; the only one is codex", options.Compat)
	}
	server := mcp.NewServer(&mcp.Implementation{Name: version.Name, Version: version.String()}, settings)
	defer link.attach(ctx, server)()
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
	var served catalog
	list := func(o offer) error {
		next, err := b.hostTools(o)
		if err != nil {
			return err
		}
		mu.Lock()
		defer mu.Unlock()
		tools := next.all()
		mcpserve.Add(server, tools)
		for _, old := range served.all() {
			if !hasTool(tools, old.Name) {
				server.RemoveTools(old.Name)
			}
		}
		served = next
		addPrompts(server, next.listed)
		return nil
	}
	server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
			if method != "tools/list" {
				return next(ctx, method, request)
			}
			locating, cancel := context.WithTimeout(ctx, listingTimeout)
			defer cancel()
			if p, err := b.locate(locating); err == nil && p.roots != nil {
				_ = list(call{toolbox: b, place: p}.offered()) // The tools stay, and each call reports the fault.
			}
			mu.Lock()
			defer mu.Unlock()
			result, err := next(ctx, method, request)
			if listing, ok := result.(*mcp.ListToolsResult); ok && err == nil {
				listing.Tools = slices.DeleteFunc(listing.Tools, func(tool *mcp.Tool) bool { return hasTool(served.unlisted, tool.Name) })
			}
			return result, err
		}
	})
	return list(b.offer)
}
