package worktree

import (
	"errors"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/git"
)

// errTooLarge is the bound on a patch, and on the contents of the files in one.
var errTooLarge = errors.New("the change is larger than 256 MiB; take the large files out of the worktree")

// userGit is a [git.Lister].
func userGit(env []string, dir string) git.Runner {
	return git.Lister(dir, env).WithLimit(git.MaxOutput, errTooLarge)
}

// git works on the files in dir with the tree's store.
func (t *Tree) git(dir string) git.Runner { return userGit(t.env, dir).Privately(t.store()) }
