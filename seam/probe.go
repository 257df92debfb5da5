package seam

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/proc"
)

// Describe returns what the named provider can do. If only its runtime can say,
// that is started once to ask.
func (s *Service) Describe(ctx context.Context, provider string) (Description, error) {
	settings, err := s.settings()
	if err != nil {
		return Description{}, err
	}
	backend, err := settings.backend(provider)
	if err != nil {
		return Description{}, err
	}
	description := backend.describe(s.options.Env)
	prober, ok := backend.Provider.(Prober)
	// A child's environment is not the user's, so its gateway leaves this to the owner.
	if !ok || !description.Unprobed || s.inside != nil {
		return description, nil
	}
	if err := s.install(ctx, backend, description); err != nil {
		return Description{}, err
	}
	if err := s.probe(ctx, backend, description, prober); err != nil {
		return Description{}, cmp.Or(ctx.Err(), err)
	}
	return backend.describe(s.options.Env), nil
}

// install fetches the backend's runtime if it is missing.
func (s *Service) install(ctx context.Context, backend Backend, description Description) error {
	err := description.Unready
	if installer, ok := backend.Provider.(Installer); ok && err != nil {
		err = installer.Install(ctx, backend.callerEnv(s.options.Env), s.options.Progress)
	}
	if err != nil && ctx.Err() == nil {
		return Errorf(CodeStartFailed, "provider %q is not ready: %v", backend.Name, err)
	}
	return ctx.Err()
}

func (s *Service) probe(ctx context.Context, backend Backend, description Description, prober Prober) error {
	dir, err := os.MkdirTemp("", "dsh-gateway-probe-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	policy, r := backend.policy(description), &runtime{}
	defer r.close()
	spec := Spec{Workspace: filepath.Join(dir, "workspace"), Scratch: dir, Env: policy.Apply(s.options.Env)}
	spec.Hidden = policy.Logins(spec.Env)
	spec.Approve = func(context.Context, Approval) bool { return false }
	spec.Launch = func(argv []string, env ...string) (io.ReadWriteCloser, error) {
		return r.launch(proc.Command{Argv: argv, Dir: spec.Workspace, Env: spec.Env}, env)
	}
	if err := os.Mkdir(spec.Workspace, 0o700); err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer deadline(cmp.Or(backend.StartTimeout, time.Minute), cancel, startOverdue).Stop()
	_, err = patiently(ctx, func() (any, error) { return nil, prober.Probe(ctx, spec) })
	if err == nil && backend.describe(s.options.Env).Unprobed {
		err = errors.New("what it answered could not be remembered")
	}
	if err != nil {
		cause := policy.Masker(spec.Env).Replace(messageOf(cmp.Or(context.Cause(ctx), err)))
		return Errorf(CodeStartFailed, "provider %q did not start: %s", backend.Name, clip(cause, maxDiagnostic))
	}
	return nil
}
