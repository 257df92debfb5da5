package seam

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/core/store"
	"github.com/dsh-gateway/dsh-gateway/internal/core/worktree"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/proc"
)

// An activation is this process's hold on a live child. Its goroutine is the
// only one that moves the child through the state machine.
type activation struct {
	service *Service
	plan    *plan
	child   *store.Child // for its fixed fields only
	resumed bool         // the child had been live before
	id      string
	dir     runDir
	lease   *proc.Lease
	token   string // proves that a forwarded call comes from inside this child

	// ctx ends when the activation must: the service is closing, the store has
	// failed, or whoever asked for the start has left before it was done.
	ctx    context.Context
	cancel context.CancelCauseFunc

	published atomic.Bool
	events    *recorder
	fresh     bool     // the runtime is to begin a conversation, not resume one
	env       []string // the runtime's
	logins    []string // the names in env of its own credentials
	secrets   environ.Masker
	runtime   *runtime // nil while none is open
	turn      atomic.Pointer[turn]

	answerOnce sync.Once
	answer     chan error    // for whoever asked for the start
	released   chan struct{} // closed when the activation is over
	jobs       chan func()   // what a Chat wants done
}

var (
	errOvertaken   = errors.New("another owner has claimed the child")
	errInterrupted = errors.New("it was stopped")
)

// An errand is what a child is activated for.
type errand struct {
	// needed is asked when a settled child is claimed, as another process may
	// have run the errand meanwhile.
	needed func(*store.Tx) bool
	// ready, unless nil, is called once the runtime is up, and may call it all off.
	ready func() error
	// deliver runs in the transaction that records that the runtime is up.
	deliver func(*store.Tx, *store.Child)
}

// activate claims the child and runs it in this process. It returns when a
// resumed child has its errand, or a new one has been published.
func (s *Service) activate(ctx context.Context, p *plan, child *store.Child, e errand) (*activation, error) {
	if err := s.adopt(); err != nil {
		return nil, err
	}
	a := &activation{service: s, child: child, resumed: child.Published, token: rand.Text(), answer: make(chan error, 1)}
	a.released, a.jobs = make(chan struct{}), make(chan func())
	a.ctx, a.cancel = context.WithCancelCause(s.lifetime)
	a.events = &recorder{db: s.db, child: child.ID, fail: a.cancel}
	a.follow(p, !a.resumed)
	if err := a.claim(e.needed); err != nil {
		a.release()
		return nil, err
	}
	go func() {
		err := a.run(e)
		a.release()
		a.reply(err)
	}()
	defer context.AfterFunc(ctx, func() { a.cancel(ctx.Err()) })()
	err := <-a.answer
	if err != nil && ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return a, err
}

func (a *activation) isChat() bool { return Mode(a.child.Mode) == ChatMode }

func (a *activation) reply(err error) { a.answerOnce.Do(func() { a.answer <- err }) }

// claim takes the lease first, so that no record of the activation is ever
// without one.
func (a *activation) claim(needed func(*store.Tx) bool) (err error) {
	a.id = newID()
	a.dir = a.service.runDir(a.id)
	a.service.leases.Store(a.id, nil)
	if err = os.MkdirAll(a.dir.scratch(), 0o700); err == nil {
		a.lease, err = proc.NewLease(a.dir.lease())
	}
	if err != nil {
		return fmt.Errorf("cannot make the child's files; free some space, or choose another directory with --home: %w", err)
	}
	try := func(tx *store.Tx) error {
		child := *a.child
		if a.resumed {
			current, err := find(tx, child.ID)
			if err != nil {
				return err
			}
			if child = *current; child.Phase != phaseSettled || !needed(tx) {
				return errOvertaken
			}
		}
		return claim(tx, &child, a.id, a.plan.settings)
	}
	if err = a.service.db.Update(try); CodeOf(err) == CodeActivationLimit {
		// The dead may be holding slots.
		if err = a.service.recoverAll(); err == nil {
			err = a.service.db.Update(try)
		}
	}
	return err
}

// release gives up the lease. If the store failed before the child settled, the
// next process to look finds a crash.
func (a *activation) release() {
	a.cancel(nil)
	a.service.leases.Delete(a.id)
	if a.lease != nil {
		_ = a.lease.Close()
	}
	a.dir.remove()
	close(a.released)
	a.service.owned.Done()
}

func (a *activation) run(e errand) error {
	defer a.closeRuntime()
	if err := a.start(e); err != nil {
		return a.rollBack(err)
	}
	if a.isChat() {
		a.serveChat()
	}
	for settled := false; !settled; {
		work, err := a.awaitWork()
		switch {
		case err != nil:
		case work:
			err = a.takeTurn()
		case !a.published.Load():
			err = errInterrupted
		default:
			// The runtime goes first, so that a settled child has no process. If
			// a message arrives meanwhile, the loop opens it again.
			a.closeRuntime()
			a.tidy()
			err = a.events.update(func(tx *store.Tx, child *store.Child) {
				if settled = child.Stopping || finished(tx, child); settled {
					settle(tx, child)
				}
			})
		}
		if err != nil && !a.published.Load() {
			return a.rollBack(err)
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (a *activation) start(e errand) error {
	if err := a.furnish(); err != nil {
		return err
	}
	if err := a.openFirst(); err != nil {
		return err
	}
	if e.ready != nil {
		if err := e.ready(); err != nil {
			return err
		}
	}
	stopped := false
	err := a.events.update(func(tx *store.Tx, child *store.Child) {
		if stopped = child.Stopping; !stopped {
			open(tx, child)
			e.deliver(tx, child)
		}
	})
	if stopped {
		return errInterrupted
	}
	if err == nil && (a.resumed || a.isChat()) {
		a.published.Store(true)
		a.reply(nil)
	}
	return err
}

// rollBack undoes a start or a resume that failed, and returns its refusal.
func (a *activation) rollBack(cause error) error {
	a.closeRuntime()
	if a.resumed {
		a.tidy()
	} else {
		_ = worktree.Remove(a.service.treeDir(a.child.ID)) // Prune takes what stays.
	}
	if err := a.events.update(abandon); err != nil {
		return err
	}
	cause = &Error{Code: CodeOf(cause), Message: clip(a.secrets.Replace(messageOf(cause)), maxDiagnostic)}
	switch {
	case a.resumed:
		return notResumable(a.child, cause)
	case CodeOf(cause) != "":
		return cause
	}
	return Errorf(CodeStartFailed, "provider %q did not start: %s", a.child.Provider, messageOf(cause))
}

// stopPatience is how long a child that is being stopped waits for its own
// children, whose owner may be frozen.
const stopPatience = 10 * time.Second

// awaitWork returns true once the idle child has a message to take, and false
// once it has nothing left to wait for.
func (a *activation) awaitWork() (work bool, err error) {
	s, id := a.service, a.child.ID
	var stoppingSince time.Time
	ticker := time.NewTicker(probeInterval) // For a.ctx, dead children and the end of patience.
	defer ticker.Stop()
	err = s.awaitOr(context.Background(), []string{id}, ticker.C, func() (done bool, err error) {
		if a.ctx.Err() != nil && stoppingSince.IsZero() {
			if err := a.events.update(func(tx *store.Tx, child *store.Child) { stop(tx, child) }); err != nil {
				return false, err
			}
		}
		if err := s.recover(func(tx *store.Tx) []*store.Child { return tx.LiveUnder(id) }); err != nil {
			return false, err
		}
		err = s.viewChild(id, func(tx *store.Tx, child *store.Child) {
			if child.Stopping && stoppingSince.IsZero() {
				stoppingSince = time.Now()
			}
			work = len(nextBatch(tx, child)) > 0
			done = work || finished(tx, child) || child.Stopping && time.Since(stoppingSince) > stopPatience
		})
		return done, err
	})
	return work, err
}

// takeTurn runs the next message, unless it is held back at the last moment.
func (a *activation) takeTurn() error {
	if a.runtime == nil {
		err := a.service.restore(a.ctx, a.child.Workspace)
		if err == nil {
			err = a.openRuntime(a.ctx)
		}
		if err != nil {
			return a.events.update(func(tx *store.Tx, child *store.Child) {
				failTurn(tx, child, a.conclude(Outcome{}, fmt.Errorf("the conversation cannot be resumed: %w", err)))
			})
		}
	}
	var batch []*store.Message
	var message Message
	err := a.events.update(func(tx *store.Tx, child *store.Child) {
		if batch = nextBatch(tx, child); len(batch) > 0 {
			message = beginTurn(tx, child, batch)
		}
	})
	if err != nil || len(batch) == 0 {
		return err
	}
	t, result := a.runTurn(message)
	if !a.published.Load() {
		return cmp.Or(t.failure, context.Cause(a.ctx), errInterrupted)
	}
	result = a.survey(result)
	return a.events.update(func(tx *store.Tx, child *store.Child) {
		if !t.begun {
			giveBack(tx, child, batch)
		}
		endTurn(tx, child, result)
	})
}

// interruptible returns a context that ends with the activation's, or when
// anyone asks the child to interrupt or stop.
func (a *activation) interruptible() (context.Context, context.CancelCauseFunc) {
	return a.cancelledWhen(func(child *store.Child) bool { return child.Interrupted || child.Stopping })
}

func (a *activation) cancelledWhen(ordered func(*store.Child) bool) (context.Context, context.CancelCauseFunc) {
	ctx, cancel := context.WithCancelCause(a.ctx)
	go func() {
		err := a.service.await(ctx, []string{a.child.ID}, func() (done bool, err error) {
			err = a.service.viewChild(a.child.ID, func(_ *store.Tx, child *store.Child) { done = ordered(child) })
			return done, err
		})
		cancel(cmp.Or(err, errInterrupted))
	}()
	return ctx, cancel
}
