package serve

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/creachadair/jrpc2"
	"github.com/creachadair/jrpc2/channel"
	"github.com/creachadair/jrpc2/handler"

	"github.com/dsh-gateway/dsh-gateway/internal/adapter/remote/protocol"
	"github.com/dsh-gateway/dsh-gateway/internal/core/home"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/disk"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/proc"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/wire"
)

// firstPatience is how long a session lasts if nothing comes of its hello.
const firstPatience = time.Minute

// lastPatience is how long a closed session waits for the near side to hang up.
const lastPatience = 5 * time.Second

// A holder is one session.
type holder struct {
	options Options
	dir     session
	ctx     context.Context // ends with the session
	end     context.CancelFunc
	idle    *time.Timer
	closed  atomic.Bool
	feed    feed

	// Each is set once, by hello and by open.
	gateway atomic.Pointer[gateway]
	child   atomic.Pointer[child]

	mu      sync.Mutex
	jobs    map[string]*job
	working sync.WaitGroup
	shut    func() // ends the child and tidies up, once
}

func newHolder(ctx context.Context, dir session, options Options) (*holder, error) {
	h := &holder{options: options, dir: dir, jobs: map[string]*job{}}
	h.ctx, h.end = context.WithCancel(ctx)
	h.idle = time.AfterFunc(firstPatience, h.end)
	h.shut = sync.OnceFunc(func() {
		if g := h.gateway.Load(); g != nil {
			if c := h.child.Load(); c != nil {
				defer c.tidy()
				c.stop()
			}
			_ = g.service.Close() // What it did is on disk.
		}
	})
	return h, os.MkdirAll(string(dir), 0o700)
}

// Hold is a session's process. It closes ready once links can join, and returns when the
// session has ended and left no process.
func Hold(ctx context.Context, id string, ready io.WriteCloser, options Options) (err error) {
	defer func() {
		if err != nil {
			_, _ = fmt.Fprint(ready, err)
		}
	}()
	dir, err := home.Make(options.Home)
	if err != nil || !sessionID.MatchString(id) {
		return errors.Join(errors.New("there is no place for the session"), err)
	}
	h, err := newHolder(ctx, sessionDir(dir, id), options)
	if err != nil {
		return err
	}
	listener, err := proc.Listen(h.dir.socket())
	if err != nil {
		return err // Another has come first, and its files must stay.
	}
	defer h.finish()
	context.AfterFunc(h.ctx, func() { _ = listener.Close() })
	_ = ready.Close()
	for {
		conn, err := listener.Accept()
		if err != nil {
			return nil //nolint:nilerr // That is how it ends.
		}
		go func() {
			if h.serve(wire.NewLines(conn)); h.closed.Load() {
				h.end()
			}
		}()
	}
}

// holdHere is Hold for one link.
func holdHere(ctx context.Context, link channel.Channel, dir session, options Options) error {
	h, err := newHolder(ctx, dir, options)
	if err != nil {
		return err
	}
	defer h.finish()
	go func() { h.serve(link); h.end() }()
	<-h.ctx.Done()
	return nil
}

func (h *holder) finish() {
	h.mu.Lock()
	h.end()
	h.mu.Unlock()
	h.working.Wait()
	h.shut()
	_ = disk.RemoveAll(string(h.dir)) // What stays is swept later.
}

// serve returns when the link has ended.
func (h *holder) serve(link channel.Channel) {
	methods := handler.Map{
		protocol.MethodHello: method(h, func(ctx context.Context, hello protocol.Hello) (any, error) {
			return h.once(ctx, protocol.MethodHello, func() (any, error) { return h.hello(hello) })
		}),
		protocol.MethodExamine: method(h, h.examine), protocol.MethodOpen: method(h, h.open), protocol.MethodClose: method(h, h.close),
		protocol.MethodLacks: ofChild(h, (*child).lacks), protocol.MethodPut: ofChild(h, (*child).put),
		protocol.MethodUpdate: ofChild(h, (*child).update), protocol.MethodChanges: ofChild(h, (*child).changes),
		protocol.MethodTurn: ofChild(h, (*child).begin), protocol.MethodSteer: ofChild(h, (*child).steer),
		protocol.MethodInterrupt: ofChild(h, (*child).interrupt), protocol.MethodReply: ofChild(h, (*child).reply),
		protocol.MethodPull: method(h, h.feed.pull),
	}
	const atOnce = 64
	_ = jrpc2.NewServer(methods, &jrpc2.ServerOptions{Concurrency: atOnce, DisableBuiltin: true}).Start(link).Wait() // The next link will tell.
}

// method refuses parameters with a field that P lacks, as it could be a restriction.
func method[P any](h *holder, answer func(context.Context, P) (any, error)) jrpc2.Handler {
	checked, _ := handler.Check(func(ctx context.Context, params P) (any, error) { // Its type is one that passes.
		if _, greeting := any(params).(protocol.Hello); !greeting && !h.closed.Load() {
			h.idle.Reset(h.options.Patience)
		}
		ctx, cancel := context.WithTimeout(ctx, min(protocol.Beat, h.options.Patience/2))
		defer cancel()
		result, err := answer(ctx, params)
		switch {
		case err == nil:
			return result, nil
		case h.ctx.Err() != nil:
			return nil, jrpc2.Errorf(protocol.CodeLost, "its session on %s is being ended", machine())
		case ctx.Err() != nil:
			return nil, &jrpc2.Error{Code: protocol.CodePending}
		}
		return nil, protocol.Refusal(err)
	})
	return checked.SetStrict(true).AllowArray(false).Wrap()
}

func ofChild[P any](h *holder, answer func(*child, context.Context, P) (any, error)) jrpc2.Handler {
	return method(h, func(ctx context.Context, params P) (any, error) {
		if c := h.child.Load(); c != nil {
			return answer(c, ctx, params)
		}
		return nil, errors.New("no copy is open")
	})
}

// A job is a request's work, which goes on when its link drops.
type job struct {
	done   chan struct{}
	result any
	err    error
}

// once does the work of the first request with this key, and gives its answer to all of them.
func (h *holder) once(ctx context.Context, key string, work func() (any, error)) (any, error) {
	h.mu.Lock()
	j := h.jobs[key]
	if j == nil && h.ctx.Err() == nil {
		j = &job{done: make(chan struct{})}
		h.jobs[key] = j
		h.working.Go(func() {
			defer close(j.done)
			j.result, j.err = work()
		})
	}
	h.mu.Unlock()
	if j == nil {
		return nil, h.ctx.Err()
	}
	select {
	case <-j.done:
		return j.result, j.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (h *holder) close(ctx context.Context, _ struct{}) (any, error) {
	return h.once(ctx, protocol.MethodClose, func() (any, error) {
		h.shut()
		h.closed.Store(true)
		h.idle.Reset(lastPatience)
		return struct{}{}, nil
	})
}
