package worktree

import (
	"errors"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/git"
)

// errTooLarge is the bound on a patch, and on the contents of the files in one.
var errTooLarge = errors.New("the change is larger than 256 MiB; take the large files out of the worktree")

// userGit reads the repository at dir with its owner's settings. It is only for
// commands that list names, as others would run the repository's filters.
func userGit(env []string, dir string) git.Runner {
	kept := []string{"LC_ALL=C", "GIT_OPTIONAL_LOCKS=0", "GIT_ALLOW_PROTOCOL=", "GIT_NO_LAZY_FETCH=1"}
	for _, name := range []string{"PATH", "HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_NOSYSTEM", "GIT_CEILING_DIRECTORIES"} {
		if value := environ.Get(env, name); value != "" {
			kept = append(kept, name+"="+value)
		}
	}
	return git.In(dir, kept).WithLimit(git.MaxOutput, errTooLarge)
}

// git works on the files in dir with the tree's store, and nobody's settings.
func (t *Tree) git(dir string) git.Runner {
	return userGit(t.env, dir).WithEnv("GIT_DIR="+t.store(), "GIT_WORK_TREE="+dir, "GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=dsh-gateway", "GIT_AUTHOR_EMAIL=dsh-gateway@localhost", "GIT_COMMITTER_NAME=dsh-gateway", "GIT_COMMITTER_EMAIL=dsh-gateway@localhost")
}
