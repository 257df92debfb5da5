package codex

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/adapter/runtimes"
	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

func TestNpmsLauncherIsPassedOver(t *testing.T) {
	b := newBench(t, seam.ReadOnly, scripted.Say("Here."))
	launcher := filepath.Join(runtimes.Codex.Dir(b.Runtimes), "node_modules", ".bin", "codex")
	expect.NoError(t, os.Remove(filepath.Join(b.Bin, "codex")), os.Symlink(launcher, filepath.Join(b.Bin, "codex")))
	// The launcher could not run with this.
	expect.NoError(t, os.Remove(filepath.Join(b.Bin, "node")), os.WriteFile(filepath.Join(b.Bin, "node"), []byte("#!/bin/sh\nexit 1\n"), 0o700))
	expect.Equal(t, "the turn's end", runTurn(t.Context(), b.open(), nil).StopReason, seam.Completed)
}

func TestAnUnknownLayoutKeepsItsLauncher(t *testing.T) {
	launcher := filepath.Join(t.TempDir(), "node_modules/@openai/codex/bin/codex.js")
	expect.NoError(t, os.MkdirAll(filepath.Dir(launcher), 0o700), os.WriteFile(launcher, nil, 0o700))
	program, env := pastLauncher(launcher)
	expect.Equal(t, "the program and its variables", append(env, program), []string{launcher})
}
