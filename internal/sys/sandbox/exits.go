package sandbox

import (
	"cmp"
	"path/filepath"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/paths"
)

// An Exit is a place whose content is run outside any sandbox, so that to write there
// is to leave one.
type Exit struct {
	// Path has no links in it.
	Path string
	// What says what is there, as in "the settings of Codex".
	What string
	// Deep is set if the directories below Path count too.
	Deep bool
}

// Exits returns those that follow from env. No list could hold them all: these are what
// the gateway, its runtimes, git and a login would run.
func Exits(env []string) (exits []Exit) {
	add := func(path, what string, deep bool) {
		if path = environ.ExpandTilde(env, path); filepath.IsAbs(path) {
			exits = append(exits, Exit{paths.Resolve(filepath.Clean(path)), what, deep})
		}
	}
	add("~", "your shell's start-up files", false)
	add("~/.ssh", "your SSH settings", true)
	add(filepath.Join(cmp.Or(environ.Get(env, "XDG_CONFIG_HOME"), "~/.config"), "git"), "your git settings", true)
	for _, runtime := range [][3]string{{"Codex", "~/.codex", "CODEX_HOME"}, {"Claude Code", "~/.claude", "CLAUDE_CONFIG_DIR"}, {"dsh", "~/.dsh", "DSH_HOME"}} {
		add(runtime[1], "the settings of "+runtime[0], true)
		add(environ.Get(env, runtime[2]), "the settings of "+runtime[0], true)
	}
	add(environ.Get(env, "DSH_GATEWAY_RUNTIMES"), "the installed runtimes", true)
	for _, dir := range filepath.SplitList(environ.Get(env, "PATH")) {
		add(dir, "programs on your PATH", false)
	}
	for _, dir := range []string{"/dev", "/etc", "/proc", "/sys"} {
		add(dir, "the system's own files", true)
	}
	return exits
}
