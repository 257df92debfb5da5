package plan

import (
	"cmp"
	"fmt"
	"os"
	"slices"

	"github.com/dsh-gateway/dsh-gateway/internal/core/task"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// A Project holds the defaults for the children that work in one checkout. A Request
// can decline each.
type Project struct {
	// Setup is for a child that asks for a worktree.
	Setup string
	// Verify is for a child that may write. One that only reads could mend nothing.
	Verify string
	// AddDirs are real paths. They add to those of a WorkspaceWrite child.
	AddDirs []string
	// Notice, unless empty, is for whoever starts a child there.
	Notice string
}

// takeRun gives an agent of a workflow those of the run's defaults that depend on its role. An
// agent that only reads, in a run that writes, could mend nothing that the check finds.
func (r *Role) takeRun(run task.Descriptor) {
	request := &r.Request
	if request.Worktree {
		request.Setup = cmp.Or(request.Setup, run.Request.Setup)
	}
	if !request.NoProjectVerify && r.readOnly() == (run.Permission == driver.ReadOnly) {
		request.Verify = cmp.Or(request.Verify, run.Request.Verify)
	}
	if request.Verify != "" {
		request.VerifyAttempts = cmp.Or(request.VerifyAttempts, run.Request.VerifyAttempts)
	}
	request.NoProjectSetup, request.NoProjectDirs = run.Request.NoProjectSetup, true // It is given the run's directories.
	request.NoProjectVerify = request.NoProjectVerify || run.Request.NoProjectVerify
}

// takeProject fills in the project's defaults. Of the directories, a child gets only
// those that its parent has.
func (r *Role) takeProject(project Project, parent task.Descriptor) {
	request := &r.Request
	if project.Notice != "" {
		r.notices = append(r.notices, project.Notice)
	}
	if request.Worktree && !request.NoProjectSetup {
		request.Setup = cmp.Or(request.Setup, project.Setup)
	}
	if !r.readOnly() && !r.isChat() && !request.NoProjectVerify {
		request.Verify = cmp.Or(request.Verify, project.Verify)
	}
	if request.Permission != driver.WorkspaceWrite || request.NoProjectDirs {
		return
	}
	for _, dir := range project.AddDirs {
		why := ""
		switch info, err := os.Stat(dir); {
		case err != nil || !info.IsDir():
			why = "there is no such directory"
		case !r.provider.AddDirs:
			why = "the provider cannot add one"
		case !driver.FullAccess.Within(parent.Permission) && !slices.Contains(parent.Request.AddDirs, dir):
			why = "the parent does not have it"
		default:
			request.AddDirs = append(slices.Clip(request.AddDirs), dir)
			continue
		}
		r.notices = append(r.notices, fmt.Sprintf("The project's directory %q is not added: %s.", dir, why))
	}
}

// InheritSetup is for a plan whose worktree is a copy of one that has had this setup. Unless
// another was asked for, none runs: with no network, it could undo that one and then fail.
func (p *Plan) InheritSetup(setup string) {
	if asked := p.role.asked.Setup; asked == "" || asked == setup {
		p.Request.Setup, p.Prepared = setup, true
	}
}
