package admit

import (
	"slices"

	"github.com/dsh-gateway/dsh-gateway/internal/core/home"
	"github.com/dsh-gateway/dsh-gateway/internal/core/plan"
	"github.com/dsh-gateway/dsh-gateway/internal/core/policy"
	"github.com/dsh-gateway/dsh-gateway/internal/core/workspace"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/sandbox"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// addDirs gives a placed plan the real paths of its added directories, less those that
// it could write in anyway.
func (d *Desk) addDirs(p *plan.Plan) error {
	if len(p.Request.AddDirs) == 0 {
		return nil
	}
	exits := sandbox.Exits(slices.Concat(d.Env, plan.CallerEnv(p.Backend, d.Env)))
	var dirs []string
	for _, asked := range p.Request.AddDirs {
		dir, err := workspace.Resolve(p.Origin(), environ.ExpandTilde(d.Env, asked))
		if err != nil || asked == "" {
			return driver.Errorf(driver.CodeInvalidRequest, "the added directory %q does not exist or is not a directory; make it first", asked)
		}
		if home.Contains(p.Request.Workspace, dir) && !sandbox.NamedGit(dir) {
			continue
		}
		if err := policy.MayAddDir(dir, p.Request.Workspace, d.Trees.Home, exits); err != nil {
			return err
		}
		dirs = append(dirs, dir)
	}
	p.Request.AddDirs = sandbox.Outermost(dirs)
	return nil
}
