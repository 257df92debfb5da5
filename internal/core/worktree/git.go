package worktree

import (
	"errors"
	"slices"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/git"
)

// errTooLarge is the bound on a patch, and on the contents of the files in one.
var errTooLarge = errors.New("the change is larger than 256 MiB; take the large files out of the worktree")

// userGit reads the repository at dir with its owner's settings. It is only for
// commands that list names, as others would run the repository's filters.
func userGit(env []string, dir string) git.Runner {
	kept := []string{"LC_ALL=C", "GIT_OPTIONAL_LOCKS=0", "GIT_ALLOW_PROTOCOL=", "GIT_NO_LAZY_FETCH=1"}
	for _, entry := range env {
		name, _, _ := strings.Cut(entry, "=")
		if strings.HasPrefix(name, "GIT_CONFIG_") || slices.Contains([]string{"PATH", "PWD", "HOME", "XDG_CONFIG_HOME", "GIT_CEILING_DIRECTORIES"}, name) {
			kept = append(kept, entry)
		}
	}
	return git.In(dir, kept).WithLimit(git.MaxOutput, errTooLarge)
}

// git works on the files in dir with the tree's store, and nobody's settings.
func (t *Tree) git(dir string) git.Runner {
	return userGit(t.env, dir).WithEnv("GIT_DIR="+t.store(), "GIT_WORK_TREE="+dir,
		"GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_COUNT=0", "GIT_CONFIG_PARAMETERS=",
		"HOME=/dev/null", "XDG_CONFIG_HOME=", // A git before 2.32 knows no other way to leave out the user's file.
		"GIT_AUTHOR_NAME=dsh-gateway", "GIT_AUTHOR_EMAIL=dsh-gateway@localhost", "GIT_COMMITTER_NAME=dsh-gateway", "GIT_COMMITTER_EMAIL=dsh-gateway@localhost")
}
