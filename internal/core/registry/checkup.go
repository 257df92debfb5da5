package registry

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"

	"github.com/dsh-gateway/dsh-gateway/internal/core/fault"
	"github.com/dsh-gateway/dsh-gateway/internal/core/plan"
	"github.com/dsh-gateway/dsh-gateway/internal/core/policy"
	"github.com/dsh-gateway/dsh-gateway/internal/core/runner"
	"github.com/dsh-gateway/dsh-gateway/internal/core/task"
	"github.com/dsh-gateway/dsh-gateway/internal/core/text"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// Checkup starts the named provider's runtime as a child's would be started, in
// an empty workspace, and ends it. It installs nothing and runs no turn.
func (r *Registry) Checkup(ctx context.Context, provider string) (driver.Checkup, error) {
	if err := policy.MayActAsUser(r.config.Inside, "check the providers in the user's environment", "check them from your own terminal"); err != nil {
		return driver.Checkup{}, err
	}
	backend, description, err := r.find(provider)
	if err != nil {
		return driver.Checkup{}, err
	}
	if description.Unready != nil {
		return driver.Checkup{}, driver.Errorf(driver.CodeStartFailed, "provider %q is not ready: %v", provider, description.Unready)
	}
	exam := &examination{backend: backend, description: description}
	if err := runner.Probe(ctx, backend, description, r.config.Env, exam.run); err != nil {
		return driver.Checkup{}, cmp.Or(ctx.Err(), err)
	}
	return exam.found, nil
}

// An examination keeps what opening a runtime has shown.
type examination struct {
	backend     plan.Backend
	description driver.Description
	found       driver.Checkup
}

func (e *examination) run(ctx context.Context, spec driver.Spec) error {
	b, declared := e.backend, e.description.Capabilities
	spec.Model, spec.ModelProvider, spec.Effort, spec.MaxOutputTokens = b.Model, b.ModelProvider, b.Effort, b.MaxOutputTokens
	spec.Permission = plan.PermissionFor(declared, task.Request{})
	if slices.Contains(declared.Permissions, driver.WorkspaceWrite) {
		spec.Permission = driver.WorkspaceWrite
	}
	err := e.open(ctx, spec)
	if e.description.Remote == nil {
		err = e.judgeSandbox(ctx, spec, err)
	}
	secrets := plan.Variables(b, e.description).Masker(spec.Env)
	for _, found := range []*string{&e.found.Version, &e.found.Login, &e.found.NoLogin, &e.found.NoSandbox} {
		*found = text.Clip(secrets.Replace(*found), fault.MaxDiagnostic)
	}
	return err
}

// judgeSandbox takes the error of opening by spec, and returns the one that stands.
func (e *examination) judgeSandbox(ctx context.Context, spec driver.Spec, err error) error {
	for name, group := range e.description.Tools {
		if group == driver.GroupShell {
			spec.Filter.Deny = append(spec.Filter.Deny, name)
		}
	}
	bounded := spec.Permission == driver.WorkspaceWrite && spec.Filter.Deny != nil
	e.found.Sandboxed = bounded && err == nil
	// Providers refuse a shell that they cannot bound, so try without one.
	if refusal, ok := errors.AsType[*driver.Error](err); ok && bounded && refusal.Code == driver.CodeUnsupportedCapability {
		err = e.open(ctx, spec)
		e.found.NoSandbox = refusal.Message
	}
	return err
}

func (e *examination) open(ctx context.Context, spec driver.Spec) (err error) {
	if spec.Scratch, err = os.MkdirTemp(spec.Scratch, ""); err != nil {
		return err
	}
	if examiner, ok := e.backend.Provider.(driver.Examiner); ok {
		e.found, err = examiner.Examine(ctx, spec)
		return err
	}
	session, err := e.backend.Provider.Open(ctx, spec)
	if err == nil {
		_ = session.Close() // That it opened is all there is to learn.
	}
	return err
}
