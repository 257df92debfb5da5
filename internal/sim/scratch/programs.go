package scratch

import (
	"errors"
	"maps"
	"os"
	"path/filepath"

	"github.com/dsh-gateway/dsh-gateway/internal/adapter/runtimes"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
)

// linkPrograms links single programs, since their directories may hold the
// user's own agents.
func (w *World) linkPrograms(options Options) error {
	// The system's directories may hold agents too, so these names are always taken.
	programs := map[string]string{
		"codex":    runtimes.Codex.Executable(w.Runtimes),
		"claude":   runtimes.ClaudeSDK.Executable(w.Runtimes),
		"dsh":      runtimes.Dsh.Executable(w.Runtimes),
		"opencode": "", "gemini": "", "codex-acp": "", "claude-agent-acp": "",
	}
	// Whoever needs a missing helper reports it, with the remedy.
	outside := []string{"PATH=" + os.Getenv("PATH"), runtimes.NodeVariable + "=" + os.Getenv(runtimes.NodeVariable)}
	for _, name := range []string{"git", "bwrap", "socat"} {
		if found, err := environ.LookPath(outside, name); err == nil {
			programs[name] = found
		}
	}
	if found, err := runtimes.Node(outside); err == nil {
		programs["node"] = found
	}
	maps.Copy(programs, options.Programs)

	var errs []error
	for name, target := range programs {
		if link := filepath.Join(w.Bin, name); target != "" {
			errs = append(errs, os.Symlink(target, link))
		} else {
			stub := "#!/bin/sh\necho 'the pinned " + name + " is not installed' >&2\nexit 127\n"
			errs = append(errs, os.WriteFile(link, []byte(stub), 0o700))
		}
	}
	return errors.Join(errs...)
}
