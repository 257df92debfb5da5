// Package backends turns rows of the configuration into providers.
package backends

import (
	"time"

	"github.com/dsh-gateway/dsh-gateway/acp"
	"github.com/dsh-gateway/dsh-gateway/claudecode"
	"github.com/dsh-gateway/dsh-gateway/codex"
	"github.com/dsh-gateway/dsh-gateway/internal/adapter/inprocess"
	"github.com/dsh-gateway/dsh-gateway/internal/app/config"
	"github.com/dsh-gateway/dsh-gateway/sdkrpc"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// New returns the backend of a row. installed is the directory of the pinned
// runtimes, and cache, unless empty, is where the row remembers its handshakes.
func New(name string, row config.Provider, installed, cache string) seam.Backend {
	backend := seam.Backend{
		Name:  name,
		Model: row.Model, ModelProvider: row.Endpoint(name), Effort: row.Effort, MaxOutputTokens: row.MaxOutputTokens, AutoReview: row.AutoReview,
		Env: row.Env, PassEnv: row.PassEnv, DropEnv: row.DropEnv,
		StartTimeout: time.Duration(row.StartTimeout), SilenceTimeout: time.Duration(row.SilenceTimeout),
	}
	switch row.Kind {
	case config.KindCodex:
		backend.Provider = codex.New(codex.Options{Command: row.Command, Runtimes: installed})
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
		options := acp.Options{Preset: row.Preset, Command: row.Command, Modes: map[seam.Permission]string{}, Capabilities: row.Capabilities, Cache: cache}
		for level, mode := range row.Modes {
			options.Modes[seam.Permission(level)] = mode
		}
		backend.Provider = acp.New(options)
	case config.KindClaudeCode:
		options := claudecode.Options{Runtimes: installed}
		if len(row.Command) > 0 {
			options.Executable = row.Command[0]
		}
		backend.Provider = claudecode.New(options)
	}
	return backend
}
