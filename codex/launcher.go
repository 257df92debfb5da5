package codex

import (
	"path/filepath"
	"runtime"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/paths"
)

// pastLauncher returns the binary that npm's launcher at path would start, and the variables that it
// would set. That saves starting Node.js. Any other program, or layout, is returned as it is.
func pastLauncher(path string) (binary string, env []string) {
	script, _ := filepath.EvalSymlinks(path) // Then it is no launcher.
	root, isLauncher := strings.CutSuffix(script, "/@openai/codex/bin/codex.js")
	if !isLauncher {
		return path, nil
	}
	root += "/@openai/codex"
	processor := map[string]string{"amd64": "x64", "arm64": "arm64"}[runtime.GOARCH]
	platform := "@openai/codex-" + runtime.GOOS + "-" + processor
	// These are the first places in which Node.js looks: below the package, and beside it.
	for _, modules := range []string{filepath.Join(root, "node_modules"), filepath.Join(root, "../..")} {
		if found := paths.Glob(modules, platform+"/vendor/*/bin/codex"); len(found) == 1 {
			return found[0], []string{"CODEX_MANAGED_PACKAGE_ROOT=" + root}
		}
	}
	return path, nil
}
