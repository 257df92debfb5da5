package acp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/acp/internal/protocol"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/disk"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// Options says which agent to run. It needs a Preset, a Command or both.
type Options struct {
	// Preset names a known agent: "opencode", "gemini", "codex-acp" or
	// "claude-agent-acp". The user installs it.
	Preset string
	// Command starts the agent, and replaces the preset's whole command.
	Command []string
	// Modes maps permission levels to the agent's modes that enforce them, on
	// top of the preset's. An empty mode withdraws the level.
	Modes map[driver.Permission]string
	// Capabilities overrides what the handshake implies, by the JSON names of
	// [driver.Capabilities]. A claim that cannot be honoured leaves the provider
	// unready.
	Capabilities map[string]bool
	// AuthMethod is the id of the method with which to call authenticate before each
	// session. Without one it is never called.
	AuthMethod string
	// Confine runs the whole agent in the gateway's sandbox, which enforces read-only and
	// workspace-write on its files. It gets a private copy of its state, and the network.
	Confine bool
	// StateNames are the names of a confined agent's files and directories among the
	// user's settings, beyond those that are named after its command.
	StateNames []string
	// Cache is a directory in which to remember handshakes. Without one they
	// last as long as the provider. Providers that run one command in different
	// environments need one each.
	Cache string
}

// New returns a provider of kind "acp". It is also a [driver.Prober].
func New(options Options) driver.Provider {
	return &provider{options: options, preset: presets[options.Preset], profiles: disk.Cache[profile]{Dir: options.Cache}}
}

type provider struct {
	options  Options
	preset   preset
	profiles disk.Cache[profile]
}

func (p *provider) Describe(env []string) driver.Description {
	description := driver.Description{Kind: "acp", GatewayTools: true, MCPTransports: []string{"stdio"}, Credentials: p.preset.credentials}
	command, err := p.command(env)
	if description.AddDirs = p.options.Confine; err == nil && p.options.Confine {
		err = canConfine(env)
	}
	known, probed := profile{}, false
	if err == nil {
		known, probed = p.profiles.Load(identity(command))
		probed = probed && known.Handshake.ProtocolVersion == protocol.Version
	}
	if description.Caveats = p.caveats(known.Handshake); p.options.Confine {
		description.Caveats = confinedCaveats(description.Caveats)
	}
	if !probed {
		description.Unprobed, description.Unready = true, cmp.Or(p.checkClaims(), err)
		return description
	}
	if known.Handshake.AgentCapabilities.MCP.HTTP {
		description.MCPTransports = append(description.MCPTransports, "http")
	}
	description.Capabilities, description.Unready = p.capabilities(known)
	return description
}

func (p *provider) Probe(ctx context.Context, spec driver.Spec) error {
	s, err := p.Open(ctx, spec)
	if err == nil {
		_ = s.Close() // The answer is in.
	}
	return err
}

func (p *provider) Open(ctx context.Context, spec driver.Spec) (driver.Session, error) {
	command, err := p.command(spec.Env)
	if err != nil {
		return nil, err
	}
	s := &session{spec: spec, row: p.options, preset: p.preset, command: command}
	if err = s.open(ctx); err == nil {
		// A command such as npx stays the same while the agent behind it changes.
		if spec.Resume == nil {
			p.profiles.Save(identity(command), s.profile())
		}
		err = s.configure(ctx, p.modes(s.handshake))
	}
	if err != nil {
		_ = s.Close() // The first error says more.
		return nil, err
	}
	return s, nil
}

// command returns the agent's command line, with an absolute program.
func (p *provider) command(env []string) ([]string, error) {
	if _, known := presets[p.options.Preset]; !known && p.options.Preset != "" {
		return nil, fmt.Errorf("there is no preset %q; choose one of %s", p.options.Preset, listKeys(presets))
	}
	command, remedy := p.options.Command, "correct the provider's command"
	if len(command) == 0 {
		command, remedy = p.preset.command, "install it with `npm install -g "+p.preset.npmPackage+"`"
	}
	if len(command) == 0 {
		return nil, errors.New("no agent is named; give the provider a command, or one of the presets " + listKeys(presets))
	}
	path, err := environ.LookPath(env, environ.ExpandTilde(env, command[0]))
	if err != nil {
		return nil, fmt.Errorf("%w; %s", err, remedy)
	}
	// The launch would look for a relative path inside the workspace.
	path, err = filepath.Abs(path)
	return append([]string{path}, command[1:]...), err
}

func listKeys[V any](m map[string]V) string {
	return strings.Join(slices.Sorted(maps.Keys(m)), ", ")
}
