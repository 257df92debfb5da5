package registry

import (
	"cmp"
	"context"
	"errors"

	"github.com/dsh-gateway/dsh-gateway/internal/core/plan"
	"github.com/dsh-gateway/dsh-gateway/internal/core/runner"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// Describe returns what the named provider can do. If only its runtime can say,
// that is started once to ask.
func (r *Registry) Describe(ctx context.Context, provider string) (driver.Description, error) {
	backend, description, err := r.find(provider)
	prober, ok := backend.Provider.(driver.Prober)
	// A child's environment is not the user's, so its gateway leaves this to the owner.
	if !ok || !description.Unprobed || r.config.Inside != "" {
		return description, err
	}
	if err := r.Install(ctx, backend, description); err != nil {
		return driver.Description{}, err
	}
	err = runner.Probe(ctx, backend, description, r.config.Env, func(ctx context.Context, spec driver.Spec) error {
		err := prober.Probe(ctx, spec)
		if err == nil && plan.Describe(backend, r.config.Env).Unprobed {
			err = errors.New("what it answered could not be remembered")
		}
		return err
	})
	if err != nil {
		return driver.Description{}, cmp.Or(ctx.Err(), err)
	}
	return plan.Describe(backend, r.config.Env), nil
}

func (r *Registry) find(provider string) (plan.Backend, driver.Description, error) {
	settings, err := r.Settings()
	if err != nil {
		return plan.Backend{}, driver.Description{}, err
	}
	backend, err := plan.Find(settings, provider)
	if err != nil {
		return plan.Backend{}, driver.Description{}, err
	}
	return backend, plan.Describe(backend, r.config.Env), nil
}

// Install fetches the backend's runtime if it is missing.
func (r *Registry) Install(ctx context.Context, backend plan.Backend, description driver.Description) error {
	err := description.Unready
	if installer, ok := backend.Provider.(driver.Installer); ok && err != nil {
		err = installer.Install(ctx, plan.CallerEnv(backend, r.config.Env), r.config.Progress)
	}
	if err != nil && ctx.Err() == nil {
		return driver.Errorf(driver.CodeStartFailed, "provider %q is not ready: %v", backend.Name, err)
	}
	return ctx.Err()
}
