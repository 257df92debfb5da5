package runtimes

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
)

// deliver is what a working npm leaves for Codex.
var deliver = "p=node_modules/" + strings.ReplaceAll(Codex.binary, "*", "x") + `; mkdir -p "${p%/*}"; : >"$p"`

// fakeNpm returns an environment whose npm is the given shell script. It stands
// in for the faults that the real one cannot be made to show.
func fakeNpm(t *testing.T, script string, env ...string) []string {
	t.Helper()
	bin := t.TempDir()
	for _, name := range []string{"node", "npm"} {
		if err := os.WriteFile(filepath.Join(bin, name), []byte("#!/bin/sh\nPATH=/usr/bin:/bin\n"+script), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	return append(env, "PATH="+bin)
}

func TestPinsMatchTheVersions(t *testing.T) {
	for _, r := range All {
		var manifest struct{ Dependencies map[string]string }
		var lock struct {
			Packages map[string]struct{ Version, Resolved, Integrity string }
		}
		for file, into := range map[string]any{"package.json": &manifest, "package-lock.json": &lock} {
			data, err := pins.ReadFile("pins/" + r.Name + "/" + file)
			if err = errors.Join(err, json.Unmarshal(data, into)); err != nil {
				t.Fatal(err)
			}
		}
		if wanted, locked := manifest.Dependencies[r.Package], lock.Packages["node_modules/"+r.Package].Version; wanted != r.Version || locked != r.Version {
			t.Errorf("%s: package.json has %q and the lockfile %q, want %q", r.Name, wanted, locked, r.Version)
		}
		for name, entry := range lock.Packages {
			if name != "" && (entry.Resolved != "" || entry.Integrity == "") {
				t.Errorf("%s must have a checksum and name no registry: %+v", name, entry)
			}
		}
	}
}

func TestRacingInstallsRunNpmOnce(t *testing.T) {
	root, runs := filepath.Join(t.TempDir(), "odd [name]"), filepath.Join(t.TempDir(), "runs")
	env := fakeNpm(t, `test -f package-lock.json || exit 1; echo run >>"$RUNS"; `+deliver, "RUNS="+runs)
	var installs sync.WaitGroup
	for range 6 {
		installs.Go(func() {
			if err := Codex.Install(t.Context(), root, env, nil); err != nil || !Codex.Installed(root) {
				t.Errorf("Install = %v, installed = %v", err, Codex.Installed(root))
			}
		})
	}
	installs.Wait()
	if log, _ := os.ReadFile(runs); string(log) != "run\n" {
		t.Errorf("npm's runs: %q, want one", log)
	}
}

func TestFailedInstallNamesTheRemedy(t *testing.T) {
	noNpm := fakeNpm(t, "")
	if err := os.Remove(filepath.Join(strings.TrimPrefix(noNpm[0], "PATH="), "npm")); err != nil {
		t.Fatal(err)
	}
	for want, env := range map[string][]string{
		"install Node.js":          {"PATH=" + t.TempDir()},
		"npm is not on PATH":       noNpm,
		"npm left out the program": fakeNpm(t, "mkdir node_modules"),
		"E401 [secret]":            fakeNpm(t, deliver+`; echo E401 "$NPM_TOKEN" >&2; exit 1`, "NPM_TOKEN=made-up-token"),
	} {
		root := t.TempDir()
		if err := Codex.Install(t.Context(), root, env, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Install = %v, want %q", err, want)
		}
		if Codex.Installed(root) {
			t.Errorf("%s: counts as installed", want)
		}
	}
}

func TestInterruptedInstallLeavesNothing(t *testing.T) {
	root, signal := t.TempDir(), filepath.Join(t.TempDir(), "fifo")
	if err := syscall.Mkfifo(signal, 0o600); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		_, _ = os.ReadFile(signal)
		cancel()
	}()
	err := Codex.Install(ctx, root, fakeNpm(t, deliver+`; : >"$SIGNAL"; exec sleep 600`, "SIGNAL="+signal), nil)
	if !errors.Is(err, context.Canceled) || Codex.Installed(root) {
		t.Fatalf("Install = %v, installed = %v", err, Codex.Installed(root))
	}
}

func TestInstallClearsDebris(t *testing.T) {
	root := t.TempDir()
	abandoned := filepath.Join(root, ".codex.partial-1")
	for _, dir := range []string{abandoned, filepath.Join(Codex.Dir(root), "node_modules")} {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			t.Fatal(err)
		}
	}
	var progress bytes.Buffer
	if err := Codex.Install(t.Context(), root, fakeNpm(t, deliver), &progress); err != nil || !Codex.Installed(root) {
		t.Fatalf("Install = %v, installed = %v", err, Codex.Installed(root))
	}
	if _, err := os.Stat(abandoned); err == nil {
		t.Error("the abandoned staging directory is still there")
	}
	if !strings.Contains(progress.String(), Codex.Version) {
		t.Errorf("progress %q does not name the version", &progress)
	}
	if err := Codex.Install(t.Context(), root, nil, nil); err != nil {
		t.Errorf("an installed runtime needs no npm, yet: %v", err)
	}
}

func TestRoot(t *testing.T) {
	for _, test := range []struct{ env, home, want string }{
		{"HOME=/h", "", "/h/.dsh-gateway/runtimes"},
		{"HOME=/h", "/g", "/g/runtimes"},
		{"HOME=/h DSH_GATEWAY_HOME=/e", "", "/e/runtimes"},
		{"HOME=/h DSH_GATEWAY_RUNTIMES=~/r", "/g", "/h/r"},
		{"", "", ""},
	} {
		if got := Root(strings.Fields(test.env), test.home); got != test.want {
			t.Errorf("Root(%q, %q) = %q, want %q", test.env, test.home, got, test.want)
		}
	}
}
