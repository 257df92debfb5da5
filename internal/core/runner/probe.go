package runner

import (
	"cmp"
	"context"
	"io"
	"os"
	"path/filepath"

	"github.com/dsh-gateway/dsh-gateway/internal/core/fault"
	"github.com/dsh-gateway/dsh-gateway/internal/core/plan"
	"github.com/dsh-gateway/dsh-gateway/internal/core/text"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/proc"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// Probe has ask start the backend's runtime, in an empty workspace and for no child.
// It returns when all that ask has launched is gone.
func Probe(ctx context.Context, backend plan.Backend, description driver.Description, env []string, ask func(context.Context, driver.Spec) error) error {
	dir, err := os.MkdirTemp("", "dsh-gateway-probe-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	variables, opened := plan.Variables(backend, description), &runtime{}
	defer opened.close()
	spec := driver.Spec{Workspace: filepath.Join(dir, "workspace"), Scratch: dir, Env: variables.Apply(env)}
	spec.Hidden = variables.Logins(spec.Env)
	spec.Approve = func(context.Context, driver.Approval) bool { return false }
	spec.Launch = func(argv []string, env ...string) (io.ReadWriteCloser, error) {
		return opened.launch(proc.Command{Dir: spec.Workspace, Env: spec.Env}, argv, env)
	}
	if err := os.Mkdir(spec.Workspace, 0o700); err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer newDeadline(startTimeout(backend), startOverdue, cancel, nil).stop()
	if _, err = patiently(ctx, cancelGrace, func() (any, error) { return nil, ask(ctx, spec) }); err != nil {
		cause := variables.Masker(spec.Env).Replace(fault.Message(cmp.Or(context.Cause(ctx), err)))
		return driver.Errorf(driver.CodeStartFailed, "provider %q did not start: %s", backend.Name, text.Clip(cause, fault.MaxDiagnostic))
	}
	return nil
}
