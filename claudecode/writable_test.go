package claudecode_test

import (
	"context"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/gittest"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

func TestACommandOutsideTheSandboxDoesNotReadItsCache(t *testing.T) {
	const look = `echo "${GOCACHE-none}" >> seen`
	c := newRoot(t, seam.WorkspaceWrite, calls(
		scripted.Shell(look), scripted.Named("Bash", object{"command": look, "dangerouslyDisableSandbox": true})))
	c.spec.Cache = t.TempDir()
	c.spec.Approve = func(context.Context, seam.Approval) bool { return true }
	c.complete("work")
	gittest.Dir{T: t, Path: c.Workspace}.Expect("seen", c.spec.Cache+"/go\nnone\n")
}
