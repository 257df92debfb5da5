package codex

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// housekeepingEnv returns the variables for Codex itself, which its commands do not get.
//
// At each turn Codex runs "git status" outside the sandbox, and git runs the
// repository's filters, which a child may have written. No setting stops that,
// so this git is left without a repository.
func housekeepingEnv(spec driver.Spec) map[string]string {
	if spec.Permission == driver.FullAccess {
		return nil
	}
	return map[string]string{"GIT_DIR": os.DevNull}
}

// pinGit returns a PATH on which no git in the workspace comes first, as one that
// a child wrote into an active .venv would. It is empty if nothing need change.
// Commands share it, as a PATH set for them alone would lack Codex's helpers.
func pinGit(spec driver.Spec) (string, error) {
	const separator = string(filepath.ListSeparator)
	path := environ.Get(spec.Env, "PATH")
	outside := strings.Join(slices.DeleteFunc(filepath.SplitList(path), func(dir string) bool {
		return !filepath.IsAbs(dir) || isBelow(spec.Workspace, dir) || isBelow(resolved(spec.Workspace), resolved(dir))
	}), separator)
	git, _ := environ.LookPath([]string{"PATH=" + outside}, "git") // If there is none, there is nothing to prefer.
	if spec.Permission == driver.FullAccess || outside == path || git == "" {
		return "", nil
	}
	dir, err := os.MkdirTemp(spec.Scratch, "bin")
	if err != nil {
		return "", err
	}
	return dir + separator + path, os.Symlink(git, filepath.Join(dir, "git"))
}

func isBelow(root, path string) bool {
	relative, err := filepath.Rel(root, path)
	return err == nil && filepath.IsLocal(relative)
}

func resolved(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}
