package sdkrpc

import (
	"context"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/sandbox"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// A commandSandbox tells the plugin how to hold commands within a session's bounds.
type commandSandbox struct {
	// Prefixes has both levels, since a person may approve a command at the wider one.
	Prefixes map[driver.Permission][]string `json:"prefixes"`
	Denial   string                         `json:"denial"`
	Failure  string                         `json:"failure"`
}

// newCommandSandbox refuses if the session needs a sandbox and there is none.
func newCommandSandbox(ctx context.Context, spec driver.Spec, bounds sandbox.Bounds) (box commandSandbox, err error) {
	if spec.Permission == driver.FullAccess || !spec.Filter.Allows(toolShell) {
		return box, nil
	}
	box = commandSandbox{Prefixes: map[driver.Permission][]string{}, Denial: sandbox.Denial, Failure: sandbox.Program + ": "}
	for _, level := range []driver.Permission{driver.ReadOnly, driver.WorkspaceWrite} {
		bounds.Level = level
		if box.Prefixes[level], err = bounds.Prefix(ctx, spec.Env); err != nil {
			return box, driver.Errorf(driver.CodeUnsupportedCapability, "dsh cannot run commands at %s: %v, or else deny the shell tools", spec.Permission, err)
		}
	}
	return box, nil
}
