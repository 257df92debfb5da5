// Package bridge turns the user's configuration into a ready seam.Service, gives
// models their delegation tools, and serves those tools over the Model Context
// Protocol.
//
// It is the way into the library for a program that wants what the dsh-gateway
// command has: the built-in providers, config.yaml and the shared store.
package bridge

import (
	"cmp"
	"context"
	"io"
	"maps"
	"os"
	"slices"

	"github.com/dsh-gateway/dsh-gateway/internal/adapter/conversations"
	"github.com/dsh-gateway/dsh-gateway/internal/adapter/runtimes"
	"github.com/dsh-gateway/dsh-gateway/internal/app/backends"
	"github.com/dsh-gateway/dsh-gateway/internal/app/config"
	"github.com/dsh-gateway/dsh-gateway/internal/core/inner"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/proc"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// Options configure a Gateway. The zero value is what the command uses by default.
type Options struct {
	// Home holds config.yaml and all state. It defaults to $DSH_GATEWAY_HOME,
	// else ~/.dsh-gateway.
	Home string
	// Profile names the bundles to lay over config.yaml.
	Profile string

	// These are as in seam.Options.
	Env      []string
	Progress io.Writer
	Detach   func() (io.ReadWriteCloser, error)
}

// A Gateway is a seam.Service that follows config.yaml, and the .dsh-gateway.yaml of a
// checkout that the user has trusted. They are read again for each delegation.
type Gateway struct {
	*seam.Service
	home, profile string
	env           []string
	progress      io.Writer
	givenEnv      []string // env, but nil where that is this process's own
}

// Open opens the store. The caller must Close the gateway, which stops the
// children that it owns. A fault in the configuration fails only what needs it,
// so that children can still be read and stopped.
func Open(options Options) (_ *Gateway, err error) {
	g := &Gateway{profile: options.Profile, env: options.Env, givenEnv: options.Env, progress: cmp.Or(options.Progress, io.Discard)}
	if g.env == nil {
		g.env = os.Environ()
	}
	if g.home, err = proc.Home(options.Home, options.Env); err != nil {
		return nil, err
	}
	service := seam.Options{
		Home: g.home, Env: options.Env, Progress: options.Progress, Detach: options.Detach, Tools: g.childTools,
		Settings: func() (seam.Settings, error) {
			_, settings, err := g.load()
			return settings, err
		},
	}
	inner.Of(&service).Commands = g.chatCommands
	inner.Of(&service).Conduct = func(ctx context.Context, run *seam.Caller, pass *inner.Pass) (seam.Result, error) {
		return g.engine().Conduct(ctx, run, pass)
	}
	if g.Service, err = seam.Open(service); err != nil {
		return nil, err
	}
	return g, nil
}

// load reads the configuration, and checks each tool row against its provider.
func (g *Gateway) load() (*config.Config, seam.Settings, error) {
	c, err := config.Load(g.home, g.profile, g.env)
	if err != nil {
		return nil, seam.Settings{}, err
	}
	settings := seam.Settings{Profile: g.profile, MaxDepth: c.MaxDepth, MaxActiveSubagents: c.MaxActiveSubagents, MaxProcesses: c.MaxProcesses, Project: c.Project}
	settings.Recall, settings.OnSettle = g.machine().Recall, g.onSettle(c.OnSettle)
	for _, name := range slices.Sorted(maps.Keys(c.Providers)) {
		settings.Backends = append(settings.Backends, g.backend(name, c.Providers[name]))
	}
	return c, settings, g.checkRows(c, settings)
}

// loadIn is load with the rows of the project that holds dir. Those are checked against
// their providers as they are used, since not everyone in a team has every provider.
// ignored says why the project's file is not in force.
func (g *Gateway) loadIn(dir string) (c *config.Config, ignored string, err error) {
	if c, _, err = g.load(); err == nil {
		c, ignored, err = c.In(dir)
	}
	if err != nil {
		return nil, "", err
	}
	return c, ignored, checkNames(c)
}

func (g *Gateway) machine() conversations.Machine {
	return conversations.Machine{Env: g.env, Runtimes: runtimes.Root(g.env, g.home)}
}

func (g *Gateway) backend(name string, row config.Provider) seam.Backend {
	return backends.New(name, row, backends.At(g.home, name, g.env))
}
