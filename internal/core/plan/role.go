package plan

import (
	"github.com/dsh-gateway/dsh-gateway/internal/core/task"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/agentfile"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// A Role is a request with what its agent and its project give written into it. That is
// what is stored, so a resume reads the files of neither.
type Role struct {
	Request task.Request

	asked    task.Request
	agent    *agentfile.Agent // nil if none was asked for
	provider driver.Description
	preface  string
	notices  []string
}

// Cast returns the role of a child of parent's that is to work in dir.
func Cast(s Settings, parent task.Descriptor, request task.Request, dir string, env []string) (Role, error) {
	backend, err := Find(s, request.Provider)
	if err != nil {
		return Role{}, err
	}
	provider := Describe(backend, env)
	var agent *agentfile.Agent
	if request.Agent != "" {
		if agent, err = agentfile.Find(request.Agent, provider.RuntimeKind(), dir, CallerEnv(backend, env)); err != nil {
			return Role{}, driver.Errorf(driver.CodeInvalidRequest, "%v", err)
		}
	}
	isRun := request.Mode == task.Workflow
	if isRun {
		agent = nil // Each of its agents is cast for its own provider.
	}
	r, err := cast(agent, request, provider)
	if parent.Request.Mode == task.Workflow {
		r.takeRun(parent)
	}
	if s.Project != nil {
		r.takeProject(s.Project(dir), parent)
	}
	if !isRun { // Stored, they would only keep an earlier release from resuming the child.
		r.Request.NoProjectSetup, r.Request.NoProjectVerify, r.Request.NoProjectDirs = false, false, false
	}
	return r, err
}

// Play gives a plan that was made of the role's request the rest of the role. depth is the child's.
func (p *Plan) Play(r Role, depth int) {
	p.role, p.Preface, p.Notices = r, r.preface, append(p.Notices, r.notices...)
	if r.agent != nil && r.agent.Leaf {
		p.Cap = min(p.Cap, depth)
	}
}

// recast returns the same role for the request of a fallback.
func (r Role) recast(s Settings, request task.Request, env []string) (Role, error) {
	if r.agent == nil {
		return Role{Request: request}, nil
	}
	backend, err := Find(s, request.Provider)
	if err != nil {
		return Role{}, err
	}
	request.Persona, request.ToolFilter = r.asked.Persona, r.asked.ToolFilter
	return cast(r.agent, request, Describe(backend, env))
}

func (r *Role) isChat() bool { return r.Request.Mode == task.ChatMode }

func (r *Role) readOnly() bool {
	return PermissionFor(r.provider.Capabilities, r.Request) == driver.ReadOnly
}
