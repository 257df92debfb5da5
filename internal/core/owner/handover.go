package owner

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/dsh-gateway/dsh-gateway/internal/core/order"
	"github.com/dsh-gateway/dsh-gateway/internal/core/policy"
	"github.com/dsh-gateway/dsh-gateway/internal/core/task"
	"github.com/dsh-gateway/dsh-gateway/internal/core/workspace"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/proc"
)

func (o *Owner) handsOver() bool { return o.config.Inside != nil || o.config.Detach != nil }

func (o *Owner) startElsewhere(ctx context.Context, caller policy.Caller, request task.Request, ready func() error) (_ task.Receipt, err error) {
	// The other process has another directory.
	if request.Workspace != "" || request.Fork == "" {
		if request.Workspace, err = workspace.Resolve(caller.Workspace, request.Workspace); err != nil {
			return task.Receipt{}, err
		}
	}
	if err := ready(); err != nil {
		return task.Receipt{}, err
	}
	stream, from, err := o.dial(caller)
	if err != nil {
		return task.Receipt{}, err
	}
	return order.Start(ctx, stream, from, request)
}

func (o *Owner) deliverElsewhere(ctx context.Context, caller policy.Caller, d task.Delivery) (task.Receipt, error) {
	stream, from, err := o.dial(caller)
	if err != nil {
		return task.Receipt{}, err
	}
	return order.Deliver(ctx, stream, from, d)
}

// dial reaches the process that is to own the caller's children.
func (o *Owner) dial(caller policy.Caller) (stream io.ReadWriteCloser, from order.From, err error) {
	from.Caller = caller
	inside := o.config.Inside
	if inside == nil {
		if stream, err = o.config.Detach(); err != nil {
			return nil, from, fmt.Errorf("starting the process that is to own the child: %w", err)
		}
		return stream, from, nil
	}
	from.Token = inside.Token
	socket, err := o.config.Ledger.Socket(inside.Child)
	if err == nil {
		stream, err = proc.Dial(socket)
	}
	if err != nil {
		return nil, from, policy.CutOff(inside.Child)
	}
	return stream, from, nil
}

// Own makes this process the detached owner for the one at the other end of stream.
// It returns when that process has hung up and all the children here have settled, or
// when ctx ends.
func (o *Owner) Own(ctx context.Context, stream io.ReadWriteCloser) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		order.Serve(stream, o, func(from order.From) (policy.Caller, error) { return from.Caller, from.MustBeKnown() })
		o.owned.Wait()
	}()
	select {
	case <-done:
	case <-ctx.Done():
	}
}

// listen takes orders from gateways that are started inside the child.
func (a *activation) listen() (io.Closer, error) {
	socket := a.journal.Files().Socket()
	_ = os.Remove(socket) // An earlier runtime of this activation left it.
	listener, err := proc.Listen(socket)
	if err != nil {
		return nil, err
	}
	identify := func(from order.From) (policy.Caller, error) {
		return a.caller().Claiming(from.Bounds), policy.Authenticate(a.child.ID, a.token, from.Token)
	}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go order.Serve(conn, a.owner, identify)
		}
	}()
	return listener, nil
}
