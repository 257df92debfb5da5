// Package codex runs OpenAI's Codex as a subagent.
//
// Each session is one "codex app-server" process that holds one thread. It uses
// the user's own login and config.toml, and changes neither: every restriction
// is a setting of that thread alone. docs/internals/codex-adapter.md lists the
// settings, and the behaviour of Codex that makes each one necessary.
package codex

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/dsh-gateway/dsh-gateway/internal/adapter/runtimes"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/sandbox"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// Options says which Codex to run. The zero value runs the codex on the
// caller's PATH, or else the pinned version, which is installed on first use.
type Options struct {
	// Command replaces the codex executable. Its subcommand is appended.
	Command []string
	// Runtimes is the directory that holds the pinned version. It defaults to
	// DSH_GATEWAY_RUNTIMES, or else runtimes/ in the gateway's home.
	Runtimes string
	// Cache, unless empty, is a directory in which to remember that Codex's sandbox works here.
	Cache string
}

// New returns a provider of kind "codex". It is also a [driver.Installer].
func New(options Options) driver.Provider { return provider{options} }

type provider struct{ options Options }

// The native tools that a filter may name.
const (
	toolShell = "exec_command"
	toolImage = "view_image"
	toolPatch = "apply_patch"
	toolWeb   = "web_search"
)

func (p provider) Describe(env []string) driver.Description {
	_, unready := p.command(env)
	return driver.Description{
		AddDirs:       true,
		GatewayTools:  true,
		UserServers:   true,
		MCPTransports: []string{"stdio", "http"},
		Kind:          "codex",
		Capabilities: driver.Capabilities{
			OutputSchema: true, DepthLimit: true, ToolFilter: true, Persona: true,
			Model: true, ModelProvider: true, Effort: true, Images: true,
			Continuable: true, Steer: true, Fork: true,
			Permissions: []driver.Permission{driver.ReadOnly, driver.WorkspaceWrite, driver.FullAccess},
		},
		Tools: map[string]driver.ToolGroup{
			toolShell: driver.GroupShell, toolImage: driver.GroupRead, toolPatch: driver.GroupEdit, toolWeb: driver.GroupWeb,
		},
		ReadsByShell: true,
		Credentials:  credentials(env),
		Login:        "Run `codex login` in a terminal, or set OPENAI_API_KEY.",
		Unready:      unready,
	}
}

func (p provider) Install(ctx context.Context, env []string, progress io.Writer) error {
	if _, err := p.command(env); len(p.options.Command) > 0 || errors.Is(err, errNoHome) {
		return err // The pinned version would not help.
	}
	return runtimes.Codex.Install(ctx, p.root(env), env, progress)
}

func (p provider) Open(ctx context.Context, spec driver.Spec) (driver.Session, error) {
	command, err := p.command(spec.Env)
	if err != nil {
		return nil, err
	}
	var env []string
	var proof sandbox.Proof
	command[0], env = pastLauncher(command[0])
	// A user's script could start anything. And whether a sandbox with writable directories works depends on what is in them.
	if len(p.options.Command) == 0 && spec.Permission == driver.ReadOnly {
		proof = sandbox.ProofOf(p.options.Cache, command[0], spec.Env)
	}
	for name, value := range housekeepingEnv(spec) {
		env = append(env, name+"="+value)
	}
	if spec.Permission != driver.FullAccess {
		// Commands share this PATH, as one that was set for them alone would lack Codex's helpers.
		pinned, err := environ.Pin(spec.Env, spec.Scratch)
		if err != nil {
			return nil, err
		}
		env = append(env, pinned...)
	}
	if environ.Get(spec.Env, homeVariable) != "" {
		// Codex exits if the directory is missing, and would look for a
		// relative one inside the workspace.
		dir := home(spec.Env)
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return nil, fmt.Errorf("%s must name a directory: %w", homeVariable, err)
		}
		env = append(env, homeVariable+"="+dir)
	}
	return open(ctx, spec, proof, func(args ...string) (io.ReadWriteCloser, error) {
		return spec.Launch(slices.Concat(command, args), env...)
	})
}

// A launcher starts Codex with the given arguments.
type launcher func(args ...string) (io.ReadWriteCloser, error)

func (p provider) command(env []string) ([]string, error) {
	// Codex would ask the system for a home, and the gateway read other settings than it.
	if environ.Get(env, "HOME") == "" && environ.Get(env, homeVariable) == "" {
		return nil, errNoHome
	}
	if command := p.options.Command; len(command) > 0 {
		path, err := environ.LookPath(env, environ.ExpandTilde(env, command[0]))
		if err != nil {
			return nil, fmt.Errorf("cannot run the provider's command: %w; correct it, or remove it to use the pinned Codex", err)
		}
		// The launch would look for a relative path inside the workspace.
		path, err = filepath.Abs(path)
		return append([]string{path}, command[1:]...), err
	}
	if path, err := environ.LookPath(env, "codex"); err == nil {
		return []string{path}, nil
	}
	if path := runtimes.Codex.Executable(p.root(env)); path != "" {
		return []string{path}, nil
	}
	return nil, fmt.Errorf("no codex is on PATH, and Codex %s is not installed yet; run `dsh-gateway install codex`", runtimes.Codex.Version)
}

func (p provider) root(env []string) string {
	if p.options.Runtimes != "" {
		return p.options.Runtimes
	}
	return runtimes.Root(env, "")
}
