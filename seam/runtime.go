package seam

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"

	"github.com/dsh-gateway/dsh-gateway/internal/core/store"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/proc"
)

// A runtime is an open session and everything that it has launched.
type runtime struct {
	session Session
	used    bool // it has run a turn

	listening sync.Once

	mu       sync.Mutex
	closed   bool
	launched []io.Closer
}

// follow sets the plan that the next runtime is opened by.
func (a *activation) follow(p *plan, fresh bool) {
	a.plan, a.fresh = p, fresh
	policy := a.plan.backend.policy(a.plan.description)
	marker := proc.Marker{Token: a.token, Child: a.child.ID, Home: a.service.options.Home, Uncounted: !a.plan.Capabilities.DepthLimit}
	a.env = slices.Clip(append(policy.Apply(a.service.options.Env), "PWD="+a.child.Workspace, marker.Entry()))
	a.logins, a.secrets = policy.Logins(a.env), policy.Masker(a.env)
}

// openRuntime opens the child's conversation: a new one only if it has never had one.
func (a *activation) openRuntime(asker context.Context) error {
	r := &runtime{}
	spec, err := a.spec(r)
	if err == nil {
		spec, err = a.traced(spec, r)
	}
	if err != nil {
		return err
	}
	ctx, cancel := a.interruptible()
	defer cancel(nil)
	defer context.AfterFunc(asker, func() { cancel(context.Cause(asker)) })()
	defer a.startDeadline(cancel).Stop()
	_, err = patiently(ctx, func() (any, error) {
		session, err := a.plan.backend.Provider.Open(ctx, spec)
		if err == nil && !r.adopt(session) {
			_ = session.Close() // It came too late.
		}
		return nil, err
	})
	if err != nil {
		r.close()
		return cmp.Or(context.Cause(ctx), err)
	}
	a.runtime, a.fresh = r, false
	return nil
}

func (r *runtime) adopt(session Session) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.closed {
		r.session = session
	}
	return !r.closed
}

func (a *activation) spec(r *runtime) (Spec, error) {
	request := a.plan.Request
	spec := Spec{
		Persist: a.plan.persists(), Root: a.isChat(), MCPServers: a.plan.mcpServers,
		Workspace: a.child.Workspace, Env: a.env, Hidden: a.logins,
		Instructions: a.plan.instructions(), Persona: request.Persona, NoInstructionFiles: request.NoInstructionFiles,
		Permission: a.plan.Permission, Network: request.Network && a.plan.Permission != ReadOnly, Filter: a.plan.filter, Tools: a.tools(), Schema: request.Schema,
		Model: request.Model, ModelProvider: request.ModelProvider, Effort: request.Effort, MaxOutputTokens: request.MaxOutputTokens,
		AutoReview: request.AutoReview, Orders: a.orders, Approve: a.approve,
		Launch: func(argv []string, env ...string) (io.ReadWriteCloser, error) { return a.launch(r, argv, env) },
	}
	if seed := a.plan.seed; seed != nil {
		if spec.Fork = seed.checkpoint; seed.Native {
			spec.History = withoutNotices(seed.Turns)
		}
	}
	var err error
	if spec.Scratch, err = os.MkdirTemp(a.dir.scratch(), ""); err != nil || a.fresh {
		return spec, err
	}
	hadTurn := false
	err = a.service.db.View(func(tx *store.Tx) error {
		child, err := find(tx, a.child.ID)
		if err != nil {
			return err
		}
		if spec.Resume, hadTurn = conversationOf(child), child.ResultSeq != 0; a.plan.InProcess {
			spec.History, err = remembered(tx, child)
		}
		return err
	})
	switch {
	case err != nil, a.isChat() && spec.Resume == nil && (spec.Persist || !hadTurn): // It has nothing to lose.
		return spec, err
	case spec.Resume == nil || !spec.Persist:
		return spec, errors.New("its runtime saved no conversation; start a new one")
	}
	spec.Model, spec.Effort = cmp.Or(spec.Resume.Model, spec.Model), cmp.Or(spec.Resume.Effort, spec.Effort)
	return spec, nil
}

// conversationOf returns nil if the child has none that can be read.
func conversationOf(child *store.Child) (conversation *Conversation) {
	if json.Unmarshal([]byte(child.Conversation), &conversation) != nil {
		return nil
	}
	return conversation
}

func (a *activation) launch(r *runtime, argv, extraEnv []string) (io.ReadWriteCloser, error) {
	// From here on a gateway could be started inside the child. Without the
	// socket such a gateway refuses, which is no reason to fail the child.
	r.listening.Do(func() { _ = r.keep(a.listen) })
	env := a.env
	if a.plan.InProcess {
		env = environ.Policy{Pass: []string{"*"}, Drop: a.logins}.Apply(env)
	}
	mark := environ.ChildMarker + "=" + environ.Get(a.env, environ.ChildMarker)
	return r.launch(proc.Command{Argv: argv, Dir: a.child.Workspace, Env: env, Lease: a.lease, Mark: mark}, extraEnv)
}

func (r *runtime) launch(command proc.Command, extraEnv []string) (io.ReadWriteCloser, error) {
	if len(command.Argv) == 0 {
		return nil, errors.New("no program to launch")
	}
	command.Env = slices.Concat(command.Env, extraEnv)
	path, err := environ.LookPath(command.Env, command.Argv[0])
	if err != nil {
		return nil, fmt.Errorf("%w; install it, or give its full path", err)
	}
	command.Argv = append([]string{path}, command.Argv[1:]...)
	process := &launchedProcess{runtime: r}
	err = r.keep(func() (_ io.Closer, err error) {
		process.Process, err = proc.Start(command)
		return process, err
	})
	if err != nil {
		return nil, err
	}
	return process, nil
}

// A launchedProcess is forgotten once it is closed, as a session may run thousands.
type launchedProcess struct {
	*proc.Process
	runtime *runtime
}

func (p *launchedProcess) Close() error {
	err := p.Process.Close()
	p.runtime.mu.Lock()
	defer p.runtime.mu.Unlock()
	p.runtime.launched = slices.DeleteFunc(p.runtime.launched, func(c io.Closer) bool { return c == p })
	return err
}

// keep starts something that close is to end.
func (r *runtime) keep(start func() (io.Closer, error)) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return errors.New("the session is closed")
	}
	started, err := start()
	if err == nil {
		r.launched = append(r.launched, started)
	}
	return err
}

func (a *activation) closeRuntime() {
	if a.runtime != nil {
		a.runtime.close()
		a.runtime = nil
	}
}

// close returns when all the runtime's processes are gone, whatever its
// provider does. An error in closing cannot change a turn that has ended.
func (r *runtime) close() {
	r.mu.Lock()
	r.closed = true
	running := slices.Clone(r.launched)
	r.mu.Unlock()
	if r.session != nil {
		withinGrace(func() { _ = r.session.Close() })
	}
	var closing sync.WaitGroup
	for _, launched := range running {
		closing.Go(func() { _ = launched.Close() })
	}
	closing.Wait()
}

// tools binds the gateway's tools to the child, and each call to its turn.
func (a *activation) tools() []Tool {
	reach := Reach{Children: a.child.Depth < a.plan.capNow(a.plan.settings), Parent: a.plan.Request.Mode == Continuable}
	if a.service.options.Tools == nil || reach == (Reach{}) {
		return nil
	}
	tools := slices.Clone(a.service.options.Tools(a.caller(), reach))
	for i, tool := range tools {
		tools[i].Call = func(ctx context.Context, arguments json.RawMessage, progress func(string)) ToolResult {
			result := ToolResult{Text: "The turn has ended.", IsError: true}
			a.turn.Load().block(ctx, func(ctx context.Context) { result = tool.Call(ctx, arguments, progress) })
			return result
		}
	}
	return tools
}

func (a *activation) caller() *Caller {
	return &Caller{service: a.service, role: roleChild, id: a.child.ID, workspace: a.child.Workspace}
}
