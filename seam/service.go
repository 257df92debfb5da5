package seam

import (
	"cmp"
	"context"
	"io"
	"os"

	"github.com/dsh-gateway/dsh-gateway/internal/core/admit"
	"github.com/dsh-gateway/dsh-gateway/internal/core/home"
	"github.com/dsh-gateway/dsh-gateway/internal/core/inner"
	"github.com/dsh-gateway/dsh-gateway/internal/core/ledger"
	"github.com/dsh-gateway/dsh-gateway/internal/core/owner"
	"github.com/dsh-gateway/dsh-gateway/internal/core/policy"
	"github.com/dsh-gateway/dsh-gateway/internal/core/registry"
	"github.com/dsh-gateway/dsh-gateway/internal/core/workspace"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/proc"
)

// Options configure a Service. The zero value is usable.
type Options struct {
	// Home holds the store. It defaults to $DSH_GATEWAY_HOME, else ~/.dsh-gateway.
	Home string
	// Env is the environment that children's are made from. Nil means this
	// process's own.
	Env []string
	// Settings is called for each start and resume, so that a change applies
	// from the next one. Nil means DefaultSettings.
	Settings func() (Settings, error)
	// Tools makes the gateway's tools for a child. Nil gives children none.
	Tools func(child *Caller, reach Reach) []Tool
	// Progress receives lines of text for the user, as while a runtime is being installed.
	Progress io.Writer
	// Detach, if set, starts a process that passes its end of the returned
	// stream to Service.Own. Children are then handed to such processes, and
	// outlive this one.
	Detach func() (io.ReadWriteCloser, error)

	innerOptions
}

type innerOptions = inner.Part[inner.Options[*Caller]]

// A Service is one process's way into the seam. It is safe for concurrent use,
// and any number of them may share a directory.
type Service struct {
	desk   admit.Desk
	owner  *owner.Owner
	inside string // the child that this process was started in, if any
}

// Open opens the store. In a process that was started inside a child, it opens
// that child's store instead, and every Caller is that child.
func Open(options Options) (*Service, error) {
	config := owner.Config{Detach: options.Detach}
	s := &Service{}
	if marker, ok := proc.FindMarker(options.Env); ok {
		config.Inside, s.inside = &marker, marker.Child
	}
	path, err := proc.Home(options.Home, options.Env)
	if err != nil {
		return nil, err
	}
	dir, err := home.Make(path)
	if err == nil {
		s.desk.Ledger, err = ledger.Open(dir)
	}
	if err != nil && config.Inside != nil {
		return nil, policy.CutOff(s.inside)
	} else if err != nil {
		return nil, err
	}
	if s.desk.Env = options.Env; s.desk.Env == nil {
		s.desk.Env = os.Environ()
	}
	progress := cmp.Or(options.Progress, io.Discard)
	s.desk.Registry = registry.New(registry.Config{Settings: options.Settings, Env: s.desk.Env, Progress: progress, Inside: s.inside})
	s.desk.Trees = &workspace.Trees{Home: dir, Ledger: s.desk.Ledger, Env: s.desk.Env, Progress: progress}
	s.desk.Trees.Relocate()
	s.desk.Trees.Recover()
	if config.Desk = s.desk; options.Tools != nil {
		config.Tools = func(child policy.Caller, reach Reach) []Tool { return options.Tools(s.as(child), reach) }
	}
	hooks := inner.Of(&options)
	if hooks.Commands != nil {
		config.Commands = func(agent policy.Caller, reach Reach) []inner.ChatCommand {
			return hooks.Commands(s.as(agent), reach)
		}
	}
	if hooks.Conduct != nil {
		config.Conduct = func(ctx context.Context, run policy.Caller, pass *inner.Pass) (Result, error) {
			return hooks.Conduct(ctx, s.as(run), pass)
		}
	}
	s.owner = owner.New(config)
	return s, nil
}

// Close stops the children that this process owns, and returns when their
// processes are gone.
func (s *Service) Close() error {
	s.owner.Close()
	return s.desk.Ledger.Close()
}

// Own makes this process the detached owner for the one at the other end of
// stream; see Options.Detach. It returns when that process has hung up and all
// the children here have settled, or when ctx ends.
func (s *Service) Own(ctx context.Context, stream io.ReadWriteCloser) {
	s.owner.Own(ctx, stream)
}

// Register adds a backend.
func (s *Service) Register(backend Backend) error {
	return s.desk.Registry.Register(backend)
}

// Remove takes away a registered backend. Its running children go on.
func (s *Service) Remove(name string) {
	s.desk.Registry.Remove(name)
}

// Providers lists the backends. It starts none.
func (s *Service) Providers() ([]ProviderStatus, error) {
	return s.desk.Registry.Providers()
}

// Describe returns what the named provider can do. If only its runtime can say,
// that is started once to ask.
func (s *Service) Describe(ctx context.Context, provider string) (Description, error) {
	return s.desk.Registry.Describe(ctx, provider)
}

// Checkup starts the named provider's runtime as a child's would be started, in
// an empty workspace, and ends it. It installs nothing and runs no turn.
func (s *Service) Checkup(ctx context.Context, provider string) (Checkup, error) {
	return s.desk.Registry.Checkup(ctx, provider)
}
