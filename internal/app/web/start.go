package web

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"os"

	"github.com/dsh-gateway/dsh-gateway/internal/app/workflow"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/agentfile"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// A form has the options of a delegation that the page offers. The command line has a flag for each.
type form struct {
	Dir, Provider, Agent, Model, Effort, Verify, Key string
	Permission                                       seam.Permission
	Approvals                                        seam.ApprovalPolicy
	Worktree, Network                                bool
}

func (f form) request() seam.Request {
	return seam.Request{
		Provider: f.Provider, Agent: f.Agent, Model: f.Model, Effort: f.Effort, Verify: f.Verify, Key: f.Key,
		Permission: f.Permission, Approvals: f.Approvals, Worktree: f.Worktree, Network: f.Network,
	}
}

// personIn returns the person as if their shell were in dir.
func (s *Server) personIn(dir string) (*seam.Caller, error) {
	dir = environ.ExpandTilde(s.options.Env, cmp.Or(dir, "."))
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return nil, invalid("there is no directory %s on the gateway's machine; name the one to work in", dir)
	}
	return s.options.Service.Person(dir), nil
}

func (s *Server) engine() workflow.Engine {
	return workflow.Engine{Service: s.options.Service, Env: s.options.Env, Home: s.options.Home}
}

// choices says what can be named for work in a directory.
func (s *Server) choices(r *http.Request) (any, error) {
	me, err := s.personIn(r.URL.Query().Get("dir"))
	if err != nil {
		return nil, err
	}
	scripts, err := s.engine().List(r.Context(), me.Workspace())
	return map[string]any{"dir": me.Workspace(), "agents": agentfile.Names(me.Workspace(), s.options.Env), "workflows": scripts}, err
}

func (s *Server) start(r *http.Request) (any, error) {
	f, err := body[struct {
		form
		Prompt, Fork string
	}](r)
	if err != nil {
		return nil, err
	}
	request := f.request()
	request.Prompt = f.Prompt
	if f.Fork != "" {
		source, err := s.person.Get(f.Fork) // The page forks children, and no host's conversation.
		if err != nil {
			return nil, err
		}
		request.Fork, f.Dir = source.ID, cmp.Or(source.Origin, source.Workspace)
	}
	me, err := s.personIn(f.Dir)
	if err != nil {
		return nil, err
	}
	provider, err := s.options.Service.Describe(r.Context(), f.Provider)
	if err != nil {
		return nil, err
	}
	if provider.Capabilities.Continuable {
		request.Mode = seam.Continuable
	}
	return me.Start(context.WithoutCancel(r.Context()), request) // The person may look elsewhere meanwhile.
}

func (s *Server) startRun(r *http.Request) (any, error) {
	f, err := body[struct {
		form
		Workflow string
		Args     json.RawMessage
	}](r)
	if err != nil {
		return nil, err
	}
	me, err := s.personIn(f.Dir)
	if err != nil {
		return nil, err
	}
	job, err := s.engine().Named(r.Context(), me.Workspace(), f.Workflow)
	if err != nil {
		return nil, err
	}
	job.Args = f.Args
	run, err := s.engine().Start(context.WithoutCancel(r.Context()), me, f.request(), job)
	return run.Receipt, err
}

func (s *Server) resumeRun(r *http.Request) (any, error) {
	f, err := body[struct{ RerunCut bool }](r)
	if err != nil {
		return nil, err
	}
	run, err := s.engine().Resume(r.Context(), s.person, r.PathValue("id"), func(job *workflow.Job) { job.RerunCut = f.RerunCut })
	return run.Receipt, err
}
