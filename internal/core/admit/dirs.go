package admit

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/core/plan"
	"github.com/dsh-gateway/dsh-gateway/internal/core/policy"
	"github.com/dsh-gateway/dsh-gateway/internal/core/workspace"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/git"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/paths"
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
	var dirs, links []string
	for _, asked := range p.Request.AddDirs {
		named := environ.ExpandTilde(d.Env, asked)
		dir, err := workspace.Resolve(p.Origin(), named)
		if err != nil || asked == "" {
			return driver.Errorf(driver.CodeInvalidRequest, "the added directory %q does not exist or is not a directory; make it first", asked)
		}
		if paths.Inside(p.Request.Workspace, dir) && !sandbox.NamedGit(dir) {
			continue
		}
		if err := policy.MayAddDir(dir, p.Request.Workspace, d.Trees.Home, exits); err != nil {
			return err
		}
		if p.Worktree != nil {
			if err := policy.MayAddToCopy(dir, p.Worktree.Checkout); err != nil {
				return err
			}
		}
		dirs, links = append(dirs, dir), append(links, linksIn(paths.From(p.Origin(), named))...)
	}
	p.Request.AddDirs = paths.Outermost(dirs)
	return policy.MayFollow(links, append(dirs, git.Top(p.Origin())))
}

// linksIn returns where the links lie that an absolute path names.
func linksIn(path string) (links []string) {
	dir := "/"
	for name := range strings.SplitSeq(path, "/") {
		place := filepath.Join(dir, name)
		if dir = paths.Resolve(place); dir != place {
			links = append(links, place)
		}
	}
	return links
}
