package git

import (
	"slices"
	"strings"
)

// Lister reads the repository at dir with its owner's settings. It is only for commands
// that list names, as others would run the repository's filters.
func Lister(dir string, env []string) Runner {
	kept := []string{"LC_ALL=C", "GIT_OPTIONAL_LOCKS=0", "GIT_ALLOW_PROTOCOL=", "GIT_NO_LAZY_FETCH=1"}
	for _, entry := range env {
		name, _, _ := strings.Cut(entry, "=")
		if strings.HasPrefix(name, "GIT_CONFIG_") || slices.Contains([]string{"PATH", "PWD", "HOME", "XDG_CONFIG_HOME", "GIT_CEILING_DIRECTORIES"}, name) {
			kept = append(kept, entry)
		}
	}
	return In(dir, kept)
}

// Privately works on the runner's directory with a repository of the gateway's own, and
// nobody's settings.
func (r Runner) Privately(repository string) Runner {
	return r.WithEnv("GIT_DIR="+repository, "GIT_WORK_TREE="+r.dir,
		"GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_COUNT=0", "GIT_CONFIG_PARAMETERS=",
		"HOME=/dev/null", "XDG_CONFIG_HOME=", // A git before 2.32 knows no other way to leave out the user's file.
		"GIT_AUTHOR_NAME=dsh-gateway", "GIT_AUTHOR_EMAIL=dsh-gateway@localhost", "GIT_COMMITTER_NAME=dsh-gateway", "GIT_COMMITTER_EMAIL=dsh-gateway@localhost")
}
