package sdkrpc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"

	"github.com/dsh-gateway/dsh-gateway/internal/adapter/runtimes"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

const providerKind = "dsh-sdk"

// Options says which server to run. The zero value runs the pinned dsh, which is
// installed on first use.
type Options struct {
	// Command starts a stock SDK server instead. It runs in an empty directory,
	// so paths among its arguments must be absolute.
	Command []string
	// Runtimes is the directory that holds the pinned version. It defaults to
	// DSH_GATEWAY_RUNTIMES, or else runtimes/ in the gateway's home.
	Runtimes string
}

// New returns a provider of kind "dsh-sdk". Without a Command it is also a
// [driver.Installer].
func New(options Options) driver.Provider {
	if len(options.Command) > 0 {
		return stockProvider{options.Command}
	}
	return pinnedProvider{options.Runtimes}
}

// pinnedProvider runs the pinned dsh with the gateway's plugin.
type pinnedProvider struct{ runtimes string }

func (p pinnedProvider) Describe(env []string) driver.Description {
	_, unready := p.locate(env)
	return driver.Description{
		Kind: providerKind,
		Capabilities: driver.Capabilities{
			OutputSchema: true, DepthLimit: true, ToolFilter: true, Persona: true,
			Model: true, Effort: true, MaxOutputTokens: true, Images: true,
			Continuable: true, Steer: true, Fork: true,
			Permissions: []driver.Permission{driver.ReadOnly, driver.WorkspaceWrite, driver.FullAccess},
		},
		Tools:         maps.Clone(nativeTools),
		Credentials:   credentials(env),
		Login:         "Set " + keyVariable + ", or save a key on dsh's Models page.",
		AddDirs:       true,
		GatewayTools:  true,
		MCPTransports: []string{"stdio", "http"},
		Unready:       unready,
	}
}

func (p pinnedProvider) Install(ctx context.Context, env []string, progress io.Writer) error {
	if _, err := p.locate(env); err != nil && !errors.Is(err, errNotInstalled) {
		return err // The download would not help.
	}
	return runtimes.Dsh.Install(ctx, p.root(env), env, progress)
}

func (p pinnedProvider) Open(ctx context.Context, spec driver.Spec) (driver.Session, error) {
	found, err := p.locate(spec.Env)
	if err != nil {
		return nil, err
	}
	if found.node, err = runtimes.Dsh.Node(ctx, spec.Env); err != nil {
		return nil, err
	}
	return openPinned(ctx, spec, found)
}

// An installation holds the absolute paths that the pinned dsh runs from.
type installation struct{ node, modules, home string }

var errNotInstalled = fmt.Errorf("dsh %s is not installed yet; run `dsh-gateway install dsh`", runtimes.Dsh.Version)

func (p pinnedProvider) locate(env []string) (found installation, err error) {
	if found.home, err = dshHome(env); err != nil {
		return found, err
	}
	if found.node, err = runtimes.Node(env); err != nil {
		return found, err
	}
	root := p.root(env)
	if !runtimes.Dsh.Installed(root) {
		return found, errNotInstalled
	}
	found.modules, err = filepath.Abs(filepath.Join(runtimes.Dsh.Dir(root), "node_modules"))
	return found, err
}

func (p pinnedProvider) root(env []string) string { return cmp.Or(p.runtimes, runtimes.Root(env, "")) }
