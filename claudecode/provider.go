// Package claudecode is the provider for Claude Code.
//
// Each session is a Node.js sidecar that runs one query of the Claude Agent SDK
// and relays its messages. The SDK is installed from npm on first use, since
// its licence forbids embedding it. A child uses the user's own login and
// choice of model. Of the repository that it works in it takes the instructions
// and restrictions, and never the hooks, allow rules or MCP servers.
package claudecode

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"

	"github.com/dsh-gateway/dsh-gateway/internal/adapter/runtimes"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// Options configures the provider. The zero value is ready to use.
type Options struct {
	// Runtimes is the directory in which the SDK is installed. It defaults to
	// $DSH_GATEWAY_RUNTIMES, or else runtimes/ in the gateway's home.
	Runtimes string
	// Executable names a claude program to run instead of the SDK's own: a
	// path, or a name on the child's PATH.
	Executable string
	// Cache, unless empty, is a directory in which to remember that the sandbox works here.
	Cache string
}

// New returns a provider of the kind "claude-code". It is a [driver.Installer].
func New(options Options) driver.Provider { return provider{options} }

type provider struct{ options Options }

func (p provider) Describe(env []string) driver.Description {
	user, unreadable := readUserSettings(env)
	_, missing := p.locate(env)
	return driver.Description{
		AddDirs:       true,
		GatewayTools:  true,
		UserServers:   true,
		MCPTransports: []string{"stdio", "http"},
		Kind:          "claude-code",
		Capabilities: driver.Capabilities{
			OutputSchema: true, DepthLimit: true, ToolFilter: true, Persona: true,
			Model: true, Effort: true, MaxOutputTokens: true, Images: true,
			Continuable: true, Steer: true, Fork: true,
			Permissions: []driver.Permission{driver.ReadOnly, driver.WorkspaceWrite, driver.FullAccess},
		},
		Tools:       maps.Clone(builtinTools),
		Credentials: credentials(env, user),
		Login:       loginRemedy,
		Unready:     cmp.Or(missing, unreadable),
	}
}

func (p provider) Install(ctx context.Context, env []string, progress io.Writer) error {
	return runtimes.ClaudeSDK.Install(ctx, p.root(env), env, progress)
}

func (p provider) Open(ctx context.Context, spec driver.Spec) (driver.Session, error) {
	programs, err := p.locate(spec.Env)
	if err != nil {
		return nil, err
	}
	plan, err := newPlan(spec, programs.claude)
	if err != nil {
		return nil, err
	}
	if sandboxed(spec) {
		if err := plan.prepareSandbox(ctx, spec, p.options.Cache); err != nil {
			return nil, err
		}
	}
	script := filepath.Join(spec.Scratch, "sidecar.mjs")
	if err := os.WriteFile(script, sidecarSource, 0o600); err != nil {
		return nil, err
	}
	argv := []string{programs.node, script, programs.sdk}
	opened, err := open(ctx, spec, argv, plan)
	if schemaRejected(err) {
		plan.loosenSchema(spec.Schema)
		return open(ctx, spec, argv, plan)
	}
	return opened, err
}

func (p provider) root(env []string) string {
	return cmp.Or(p.options.Runtimes, runtimes.Root(env, ""))
}

// programs holds the paths of what a session runs.
type programs struct{ node, sdk, claude string }

func (p provider) locate(env []string) (found programs, err error) {
	if found.node, err = runtimes.Node(env); err != nil {
		return found, err
	}
	root := p.root(env)
	if !runtimes.ClaudeSDK.Installed(root) {
		return found, errors.New("the Claude Agent SDK is not installed; run: dsh-gateway install claude-code")
	}
	// The sidecar starts in the workspace, where a relative path would mean another file.
	if root, err = filepath.Abs(root); err != nil {
		return found, err
	}
	found.sdk = filepath.Join(runtimes.ClaudeSDK.Dir(root), "node_modules", runtimes.ClaudeSDK.Package, "sdk.mjs")
	if p.options.Executable == "" {
		return found, nil
	}
	if found.claude, err = environ.LookPath(env, environ.ExpandTilde(env, p.options.Executable)); err != nil {
		return found, fmt.Errorf("cannot run the configured claude: %w; correct it, or leave it out to use the SDK's own", err)
	}
	found.claude, err = filepath.Abs(found.claude)
	return found, err
}
