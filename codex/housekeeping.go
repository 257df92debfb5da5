package codex

import (
	"os"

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
