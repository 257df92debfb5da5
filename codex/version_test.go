package codex

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/adapter/runtimes"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

func TestOldCodexIsNamed(t *testing.T) {
	b := newBench(t, seam.FullAccess)
	dir := t.TempDir()
	old := `#!/bin/sh
[ "$1" = --version ] && { echo codex-cli 0.130.0; exit; }
echo "error: unexpected argument '--stdio' found" >&2; exit 2
`
	expect.NoError(t, os.WriteFile(filepath.Join(dir, "codex"), []byte(old), 0o700))
	b.spec.Env = append(b.spec.Env, "PATH="+dir+":/usr/bin:/bin")
	_, err := New(Options{}).Open(t.Context(), b.spec)
	expect.Contains(t, fmt.Sprint(err), "Codex 0.130.0", runtimes.Codex.Version, "off PATH")
}
