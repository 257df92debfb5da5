package scratch_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scratch"
)

func bareWorld(t *testing.T) *scratch.World {
	t.Helper()
	if testing.Short() {
		t.Skip("needs git")
	}
	world, err := scratch.New(scratch.Options{Runtimes: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = world.Close() })
	return world
}

func TestWorldInheritsNothing(t *testing.T) {
	bin := t.TempDir()
	if err := os.WriteFile(filepath.Join(bin, "codex"), []byte("#!/bin/sh\necho outside"), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
	t.Setenv("PLAIN_SETTING", "outside")
	output, _ := bareWorld(t).Command(t.Context(), "sh", "-c", "env; git status --short; git log --format=%s; codex").CombinedOutput()
	if text := string(output); strings.Contains(text, "outside") || !strings.Contains(text, "\nStart\nthe pinned codex is not installed") {
		t.Errorf("in the world:\n%s", text)
	}
}

func TestCloseEndsOnlyItsOwnProcesses(t *testing.T) {
	world, neighbour := bareWorld(t), bareWorld(t)
	for _, w := range []*scratch.World{world, neighbour} {
		// An orphan in a session of its own, whose child has left the directory.
		if err := w.Command(t.Context(), "setsid", "--fork", "sh", "-c", "(cd /; exec sleep 600); :").Run(); err != nil {
			t.Fatal(err)
		}
		if _, err := w.WaitRunning(t.Context(), "sleep 600"); err != nil {
			t.Fatal(err)
		}
	}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if err := world.WaitGone(ended, ""); err == nil || !strings.Contains(err.Error(), "sleep 600") {
		t.Errorf("WaitGone = %v, want it to name what runs", err)
	}
	if err := errors.Join(world.Close(), world.WaitGone(ended, "")); err != nil {
		t.Error(err)
	}
	if _, err := os.Stat(world.Dir); err == nil {
		t.Error("the directory is still there")
	}
	if live, err := neighbour.Processes(); len(live) != 2 {
		t.Errorf("the neighbour has %v, %v; want its two processes", live, err)
	}
}

func TestDetachedOwnerBelongsToItsWorld(t *testing.T) {
	world := bareWorld(t)
	cmd := world.Command(t.Context(), "setsid", "--fork", "sh", "-c", `exec sleep 600 3>"$0/store"`, world.GatewayHome)
	cmd.Dir = "/"
	if err := cmd.Run(); err != nil {
		t.Fatal(err)
	}
	if _, err := world.WaitRunning(t.Context(), "sleep 600"); err != nil {
		t.Fatal(err)
	}
}
