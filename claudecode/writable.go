package claudecode

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/sandbox"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// tempDir is for the tools that ignore the TMPDIR which Claude Code sets.
func tempDir(spec driver.Spec) string { return filepath.Join(spec.Scratch, "tmp") }

// allowWrites adds the places outside the workspace where a child may write.
func allowWrites(settings object, spec driver.Spec) {
	if spec.Permission != driver.WorkspaceWrite {
		return
	}
	for _, dir := range spec.AddDirs {
		appendSetting(settings, "permissions.additionalDirectories", dir)
		// For a path that is missing, the sandbox would put a placeholder there.
		if _, err := os.Stat(sandbox.Repository(dir)); err == nil {
			appendSetting(settings, "sandbox.filesystem.denyWrite", sandbox.Repository(dir))
		}
	}
	appendSetting(settings, "sandbox.filesystem.allowWrite", tempDir(spec))
	if spec.Cache != "" {
		appendSetting(settings, "sandbox.filesystem.allowWrite", spec.Cache)
	}
}

// toolchainScript sets the variables of build tools, in a shell that is inside the sandbox.
func toolchainScript(spec driver.Spec, env []string) string {
	// The sandbox adds its proxy to Java's options, so these go after whatever is there.
	variables := sandbox.Toolchains(append(slices.Clip(env), sandbox.JavaOptions+"="), spec.Workspace, spec.Cache, tempDir(spec))
	var script strings.Builder
	script.WriteString(`if [ -n "${SANDBOX_RUNTIME-}" ]; then` + "\n")
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		value := environ.Quote(variables[name])
		if name == sandbox.JavaOptions {
			value = `"${` + name + `-} "` + value
		}
		fmt.Fprintf(&script, "export %s=%s\n", name, value)
	}
	return script.String() + "fi\n"
}
