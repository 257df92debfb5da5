package hosts

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
)

// pathVariable lists, in an entry, the directories in which setup's shell found programs.
// PATH itself would hide the host's own, and so a project's choice of tools.
const pathVariable = "DSH_GATEWAY_PATH"

var (
	// desktopPath is the shortest PATH that a host may have: macOS gives it to whatever is
	// started from the Dock.
	desktopPath = []string{"/usr/bin", "/bin", "/usr/sbin", "/sbin"}
	systemDirs  = append([]string{"/usr/local/bin", "/usr/local/sbin"}, desktopPath...)

	// helpers are the programs that the gateway and its runtimes look for. Node.js comes first,
	// since the directory of another may hold an older one. The shims of asdf need asdf itself.
	helpers = []string{"node", "npm", "asdf", "codex", "git", "bwrap", "socat", "sh"}
)

// programDirs returns the value of pathVariable. It resolves links to directories,
// as fnm makes one for each shell.
func (s Setup) programDirs() string {
	var dirs []string
	for _, name := range slices.Concat(helpers, s.Programs) {
		program, err := environ.LookPath(s.Env, name)
		if err != nil || strings.Contains(name, "/") {
			continue
		}
		if dir, err := filepath.EvalSymlinks(filepath.Dir(program)); err == nil && !slices.Contains(slices.Concat(dirs, desktopPath), dir) {
			dirs = append(dirs, dir)
		}
	}
	return joinPath(dirs)
}

// Path completes the PATH of a gateway that an entry has started, and reports whether it
// lacked anything. The directories that setup found go after the user's own and before the
// system's, which is where a version manager's stand in a shell.
func Path(env []string) (string, bool) {
	found := filepath.SplitList(environ.Get(env, pathVariable))
	path := filepath.SplitList(environ.Get(env, "PATH"))
	missing := slices.DeleteFunc(found, func(dir string) bool { return slices.Contains(path, dir) })
	at := slices.IndexFunc(path, func(dir string) bool { return slices.Contains(systemDirs, dir) })
	if at < 0 {
		at = len(path)
	}
	return joinPath(slices.Insert(path, at, missing...)), len(missing) > 0
}

func joinPath(dirs []string) string { return strings.Join(dirs, string(filepath.ListSeparator)) }
