package codex

import (
	"fmt"
	"os"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

func TestASandboxThatWorkedOnceExcusesNoWorkspace(t *testing.T) {
	b := newBench(t, seam.WorkspaceWrite)
	provider := New(Options{Cache: t.TempDir()})
	expect.NoError(t, openSession(t, provider, b.spec).Close())
	expect.NoError(t, os.Mkdir(b.Path("agents"), 0o700), os.Symlink("agents", b.Path(".agents")))
	_, err := provider.Open(t.Context(), b.spec)
	expect.Contains(t, fmt.Sprint(err), "put a real directory in the place of that link")
}
