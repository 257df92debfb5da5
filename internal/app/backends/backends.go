// Package backends turns rows of the configuration into providers.
package backends

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/dsh-gateway/dsh-gateway/acp"
	"github.com/dsh-gateway/dsh-gateway/claudecode"
	"github.com/dsh-gateway/dsh-gateway/codex"
	"github.com/dsh-gateway/dsh-gateway/internal/adapter/inprocess"
	"github.com/dsh-gateway/dsh-gateway/internal/adapter/remote"
	"github.com/dsh-gateway/dsh-gateway/internal/adapter/runtimes"
	"github.com/dsh-gateway/dsh-gateway/internal/app/config"
	"github.com/dsh-gateway/dsh-gateway/sdkrpc"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// remoteStart leaves time to wait for a free worker. The far gateway bounds the start of
// its runtime, and the provider its own wait for an answer.
const remoteStart = 24 * time.Hour

// A Place is what a row needs to know of this machine.
type Place struct {
	// Runtimes is the directory of the pinned runtimes.
	Runtimes string
	// Cache, unless empty, is where the row remembers what it has learned of its runtime.
	Cache string
	// Env is the user's whole environment, for the command that reaches a far machine.
	Env []string
	// Staged is for the conformance suite: see [remote.Options].
	Staged bool
}

// New returns the backend of a row.
func New(name string, row config.Provider, place Place) seam.Backend {
	installed := place.Runtimes
	backend := seam.Backend{
		Name:  name,
		Model: row.Model, ModelProvider: row.Endpoint(name), Effort: row.Effort, MaxOutputTokens: row.MaxOutputTokens, AutoReview: row.AutoReview,
		Env: row.Env, PassEnv: row.PassEnv, DropEnv: row.DropEnv,
		StartTimeout: time.Duration(row.StartTimeout), SilenceTimeout: time.Duration(row.SilenceTimeout),
	}
	switch row.Kind {
	case config.KindCodex:
		backend.Provider = codex.New(codex.Options{Command: row.Command, Runtimes: installed, Cache: place.Cache})
	case config.KindDshSDK:
		backend.Provider = sdkrpc.New(sdkrpc.Options{Command: row.Command, Runtimes: installed})
	case config.KindSpawn, config.KindFork:
		if row.BaseURL != "" || name == config.KindSpawn {
			backend.Model = "" // It is the default of one endpoint, and must not follow a child to another.
		}
		backend.Provider = inprocess.New(inprocess.Options{
			Fork: row.Kind == config.KindFork, Endpoints: row.Endpoints, Endpoint: backend.ModelProvider,
			Shell: row.Shell, MaxSteps: row.MaxSteps, ReviewerModel: row.ReviewerModel,
		})
	case config.KindACP:
		options := acp.Options{Preset: row.Preset, Command: row.Command, Modes: map[seam.Permission]string{}, Capabilities: row.Capabilities, Cache: place.Cache}
		options.AuthMethod, options.Confine, options.StateNames = row.AuthMethod, row.Confine, row.StateNames
		for level, mode := range row.Modes {
			options.Modes[seam.Permission(level)] = mode
		}
		backend.Provider = acp.New(options)
	case config.KindRemote:
		backend.Provider = remote.New(remoteOptions(row, place))
		backend.StartTimeout = cmp.Or(backend.StartTimeout, remoteStart)
	case config.KindClaudeCode:
		options := claudecode.Options{Runtimes: installed, Cache: place.Cache}
		if len(row.Command) > 0 {
			options.Executable = row.Command[0]
		}
		backend.Provider = claudecode.New(options)
	default:
		backend.Provider = row.Added()
	}
	return backend
}

func remoteOptions(row config.Provider, place Place) remote.Options {
	return remote.Options{
		Command: row.Command, Env: place.Env, Provider: row.Provider, Cache: place.Cache, Staged: place.Staged,
		SendEnv: slices.AppendSeq(slices.Clone(row.PassEnv), maps.Keys(row.Env)), SendFiles: row.SendFiles,
	}
}

// At returns the place of the row with this name, in the gateway's home. Each row has its
// own cache, since two may run one command in different environments.
func At(home, name string, env []string) Place {
	return Place{Runtimes: runtimes.Root(env, home), Cache: filepath.Join(home, "cache", name), Env: env}
}
