package sandbox

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/paths"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// cacheDirs names the variable by which each tool takes its cache, and its directory in
// Spec.Cache. XDG_CACHE_HOME and the stores of packages are left alone: they hold what
// the user has fetched, which a sandbox with no network could not fetch again.
var cacheDirs = map[string]string{
	"GOCACHE": "go", "GOLANGCI_LINT_CACHE": "golangci-lint", "STATICCHECK_CACHE": "staticcheck",
	"npm_config_cache": "npm", "NPM_CONFIG_CACHE": "npm",
	"PYTHONPYCACHEPREFIX": "python", "PIP_CACHE_DIR": "pip", "UV_CACHE_DIR": "uv",
	"CCACHE_DIR": "ccache",
}

// JavaOptions is the variable whose options every JVM takes.
const JavaOptions = "JAVA_TOOL_OPTIONS"

// Toolchains returns the variables that keep build tools to where a workspace-write
// command may write. They are only for commands inside the sandbox, since whoever
// reads a cache runs what its writers put there.
func Toolchains(env []string, workspace, cache, temp string) map[string]string {
	// Java ignores TMPDIR.
	java := `-Djava.io.tmpdir="` + temp + `"`
	if theirs := environ.Get(env, JavaOptions); theirs != "" {
		java = theirs + " " + java
	}
	variables := map[string]string{JavaOptions: java, "npm_config_update_notifier": "false"}
	if cache == "" {
		return variables
	}
	for name, dir := range cacheDirs {
		variables[name] = filepath.Join(cache, dir)
	}
	// Cargo goes by file times, so it would take one worktree's build for another's.
	for _, name := range []string{"CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR", "CARGO_BUILD_BUILD_DIR"} {
		if theirs := environ.Get(env, name); filepath.IsAbs(theirs) && !paths.Inside(workspace, theirs) {
			variables[name] = filepath.Join(cache, "cargo", fmt.Sprintf("%.8x", sha256.Sum256([]byte(workspace))))
		}
	}
	return variables
}

// Prepare makes a session's cache and marks it as used. It fails if an added directory
// is no longer the one that was allowed.
func Prepare(spec driver.Spec) error {
	for _, dir := range spec.AddDirs {
		if resolved, _ := filepath.EvalSymlinks(dir); resolved != dir {
			return fmt.Errorf("the added directory %s has gone or moved; restore it", dir)
		}
	}
	if spec.Cache == "" {
		return nil
	}
	// Seatbelt lets a command put a link in the place of a directory that it may write.
	if info, err := os.Lstat(spec.Cache); err == nil && !info.IsDir() {
		if err := os.Remove(spec.Cache); err != nil {
			return err
		}
	}
	return errors.Join(os.MkdirAll(spec.Cache, 0o700), os.Chmod(spec.Cache, 0o700), os.Chtimes(spec.Cache, time.Time{}, time.Now()))
}
