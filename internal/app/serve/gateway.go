package serve

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/adapter/remote/protocol"
	"github.com/dsh-gateway/dsh-gateway/internal/app/backends"
	"github.com/dsh-gateway/dsh-gateway/internal/app/config"
	"github.com/dsh-gateway/dsh-gateway/internal/core/home"
	"github.com/dsh-gateway/dsh-gateway/internal/core/policy"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/version"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// A gateway is this machine's, with the one provider that a session is for.
type gateway struct {
	service  *seam.Service
	home     home.Dir
	env      []string
	provider string
	declared seam.Description
}

func (h *holder) hello(hello protocol.Hello) (any, error) {
	if err := h.options.Ceiling.Allow(policy.Ask{Permission: seam.ReadOnly, Variables: hello.Staged || len(hello.Env) > 0}); err != nil {
		return nil, err
	}
	g, err := h.openGateway(hello)
	if err != nil {
		return nil, err
	}
	h.gateway.Store(g)
	if g.declared, err = g.service.Describe(h.ctx, g.provider); err != nil {
		return nil, err
	}
	d, can := g.declared, g.declared.Capabilities
	can.Permissions, can.InheritsParentContext = h.options.Ceiling.Trim(can.Permissions), false
	return protocol.Welcome{
		Version: protocol.Version, Program: version.String(), Machine: machine(), PatienceMs: h.options.Patience.Milliseconds(),
		Provider: protocol.Description{
			Kind: d.Kind, Capabilities: can, Tools: d.Tools, ReadsByShell: d.ReadsByShell, Credentials: d.Credentials, Caveats: d.Caveats,
			// At its cap, only a continuable child is given tools.
			GatewayTools: d.GatewayTools && can.Continuable, UserServers: d.UserServers && h.options.Ceiling.IsNone(),
		},
	}, nil
}

func (h *holder) openGateway(hello protocol.Hello) (_ *gateway, err error) {
	path, profile := h.options.Home, h.options.Profile
	g := &gateway{env: h.options.Env, provider: hello.Provider}
	if hello.Staged {
		if _, err := os.Stat(hello.Env["HOME"]); err != nil {
			return nil, errors.New("the scripted checks need the far side on the same machine, as over ssh localhost; for one elsewhere, use conform --live here, or conform there")
		}
		path, profile = filepath.Join(hello.Env["HOME"], ".dsh-gateway-far"), ""
		g.env, hello.Env = environ.Policy{Set: hello.Env}.Apply(nil), nil
	}
	if g.home, err = home.Make(path); err != nil {
		return nil, err
	}
	c, err := config.Load(path, profile, g.env)
	if err != nil {
		return nil, err
	}
	row, known := c.Providers[g.provider]
	if !known || row.Kind == config.KindRemote {
		return nil, seam.Errorf(seam.CodeNoProvider, "%s runs no provider %q itself; its providers are: %s", machine(), g.provider, strings.Join(slices.Sorted(maps.Keys(c.Providers)), ", "))
	}
	sent := map[string]string{}
	maps.Copy(sent, row.Env)
	maps.Copy(sent, hello.Env)
	row.Env = sent
	// Depth is counted on the near side, so nothing may be delegated on this one.
	settings := seam.Settings{Profile: profile, MaxDepth: min(c.MaxDepth, 1), MaxActiveSubagents: c.MaxActiveSubagents, MaxProcesses: c.MaxProcesses}
	settings.Backends = []seam.Backend{backends.New(g.provider, row, backends.At(path, g.provider, g.env))}
	g.service, err = seam.Open(seam.Options{
		Home: path, Env: g.env, Settings: func() (seam.Settings, error) { return settings, nil },
		Tools: func(*seam.Caller, seam.Reach) []seam.Tool { return h.child.Load().tools() },
	})
	return g, err
}

func (h *holder) examine(ctx context.Context, _ struct{}) (any, error) {
	return h.withGateway(ctx, protocol.MethodExamine, func(g *gateway) (any, error) { return g.service.Checkup(h.ctx, g.provider) })
}

func (h *holder) open(ctx context.Context, open protocol.Open) (any, error) {
	return h.withGateway(ctx, protocol.MethodOpen, func(g *gateway) (any, error) {
		c, opened, err := h.openChild(g, open)
		if err == nil {
			h.child.Store(c)
		}
		return opened, err
	})
}

func (h *holder) withGateway(ctx context.Context, key string, work func(*gateway) (any, error)) (any, error) {
	g := h.gateway.Load()
	if g == nil {
		return nil, errors.New("the session has had no hello")
	}
	return h.once(ctx, key, func() (any, error) { return work(g) })
}
