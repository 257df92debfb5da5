// Package runner drives a provider's runtime: it opens the session, runs each turn
// with its deadlines, steering, approvals and fallbacks, and ends every process.
// Children and chats take their turns through the same [Runner.Turn].
package runner

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"sync/atomic"

	"github.com/dsh-gateway/dsh-gateway/internal/core/fault"
	"github.com/dsh-gateway/dsh-gateway/internal/core/ledger"
	"github.com/dsh-gateway/dsh-gateway/internal/core/obstacle"
	"github.com/dsh-gateway/dsh-gateway/internal/core/plan"
	"github.com/dsh-gateway/dsh-gateway/internal/core/task"
	"github.com/dsh-gateway/dsh-gateway/internal/core/text"
	"github.com/dsh-gateway/dsh-gateway/internal/core/transcript"
	"github.com/dsh-gateway/dsh-gateway/internal/core/workspace"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/proc"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// Config is what a Runner needs of its activation.
type Config struct {
	Journal *ledger.Journal
	Trees   *workspace.Trees
	// Env is the environment that the runtime's is made from, and Marker is added to it.
	Env    []string
	Marker proc.Marker
	// Tools returns the gateway's tools for a runtime that follows the plan.
	Tools func(*plan.Plan) []driver.Tool
	// Commands returns the gateway's own for a chat that follows the plan.
	Commands func(*plan.Plan) []ChatCommand
	// Listen begins to take orders from gateways that are started inside the child.
	Listen func() (io.Closer, error)
}

// A Runner drives the runtime of one child or chat. Its methods are for the
// activation's goroutine alone.
type Runner struct {
	config Config
	ctx    context.Context // the activation's

	child   task.Child
	setup   *setup
	fresh   bool     // the runtime is to begin a conversation, not resume one
	form    form     // what the runtime is, or is to be, opened with
	runtime *runtime // nil while none is open
	notices []string // for the next turn to record
	untried int      // the fallbacks that this turn still has

	// turn is nil between turns. The provider's goroutines read it.
	turn atomic.Pointer[turn]
}

// A setup is a plan with the environment that follows from it. The provider's
// goroutines may keep it: only its Seed, Preface and Fallbacks change, which they never read.
type setup struct {
	*plan.Plan
	env     []string
	logins  []string // the names in env of the runtime's own credentials
	secrets environ.Masker
	addDirs []string
	cache   string
	limits  obstacle.Limits
}

// New returns a runner with no runtime open. All its work ends with ctx.
func New(ctx context.Context, config Config, child task.Child, p *plan.Plan) *Runner {
	r := &Runner{config: config, ctx: ctx, child: child}
	if r.follow(p, !config.Journal.Resumed()); r.fresh {
		r.form, r.notices = form{p.Request.Schema, p.Schema}, slices.Clone(p.Notices)
	}
	return r
}

// follow sets the plan that the next runtime is opened by.
func (r *Runner) follow(p *plan.Plan, fresh bool) {
	given, marker := p.Environment(r.config.Env, r.config.Trees.Home), r.config.Marker
	marker.Uncounted = !p.Capabilities.DepthLimit
	env := slices.Clip(append(given.Vars, marker.Entry()))
	r.setup, r.fresh = &setup{Plan: p, env: env, logins: given.Logins, secrets: given.Secrets, addDirs: given.AddDirs, cache: given.Cache, limits: given.Limits}, fresh
	r.child.Provider, r.child.Descriptor = p.Request.Provider, p.Descriptor
}

// mark returns the entry of the environment that names the child.
func (s *setup) mark() string {
	return environ.ChildMarker + "=" + environ.Get(s.env, environ.ChildMarker)
}

// Plan returns the one in force.
func (r *Runner) Plan() *plan.Plan { return r.setup.Plan }

// Masked returns err with no secret in it, and within the size of a diagnostic.
func (r *Runner) Masked(err error) *driver.Error {
	return &driver.Error{Code: driver.CodeOf(err), Message: text.Clip(r.setup.secrets.Replace(fault.Message(err)), fault.MaxDiagnostic)}
}

// A Prompt is a person's message to a chat.
type Prompt struct {
	Message driver.Message
	// Observer may be nil.
	Observer *Observer

	// AsCommand sets these. own is nil for a command of the runtime's.
	command bool
	own     *ChatCommand
}

// Turn runs one turn on the open runtime, and records it. A child's turn has no
// prompt: it takes the next message, or does nothing if there is none after all. If
// ctx ends, the turn is interrupted. An error ends the activation: the store has
// failed, or a new child's runtime did not accept its first turn.
func (r *Runner) Turn(ctx context.Context, prompt *Prompt) (driver.Result, error) {
	journal := r.config.Journal
	taken, err := r.begin(prompt)
	if err != nil || taken == nil {
		return driver.Result{}, err
	}
	if err := r.adoptForm(taken.Schema); err != nil {
		failed := transcript.NewResult(r.child)
		failed.Outcome = r.setup.conclude(driver.Outcome{}, fmt.Errorf("the conversation cannot be resumed with another schema: %w", err))
		return journal.EndTurn(taken, failed, false)
	}
	report := r.withFallbacks(func() report {
		return r.onAnyMachine(func() report { return r.attempt(ctx, taken, cmp.Or(prompt, &Prompt{})) })
	})
	if _, established := journal.Receipt(); !established {
		return driver.Result{}, cmp.Or(report.failure, context.Cause(r.ctx), ledger.ErrStopped)
	}
	if cause := context.Cause(r.ctx); cause != nil && !isOrdered(cause) {
		r.Close() // If the disk is full, its commands would take the room that is made for the result.
	}
	if tree := report.Worktree; tree != nil {
		tree.Files = r.config.Trees.Survey(r.child.ID)
	}
	return journal.EndTurn(taken, report.Result, report.accepted)
}

func (r *Runner) begin(prompt *Prompt) (*ledger.Turn, error) {
	switch journal := r.config.Journal; {
	case prompt == nil:
		return journal.BeginTurn(nil)
	case prompt.command:
		return journal.BeginCommand(prompt.Message)
	default:
		if err := r.retell(); err != nil {
			return nil, err
		}
		return journal.BeginTurn(&prompt.Message)
	}
}

// FailTurn records that the next turn could not begin.
func (r *Runner) FailTurn(cause error) error {
	return r.config.Journal.FailTurn(r.setup.conclude(driver.Outcome{}, cause))
}

// interruptible returns a context that ends with the activation's, or when the asker
// or anyone else tells the child to interrupt or stop.
func (r *Runner) interruptible(asker context.Context) (context.Context, context.CancelCauseFunc) {
	ctx, cancel := context.WithCancelCause(r.ctx)
	unhook := context.AfterFunc(asker, func() { cancel(ledger.ErrStopped) })
	go func() {
		defer unhook()
		cancel(r.config.Journal.AwaitInterrupt(ctx))
	}()
	return ctx, cancel
}
