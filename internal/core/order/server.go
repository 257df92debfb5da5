package order

import (
	"context"
	"io"

	"github.com/creachadair/jrpc2"
	"github.com/creachadair/jrpc2/handler"

	"github.com/dsh-gateway/dsh-gateway/internal/core/fault"
	"github.com/dsh-gateway/dsh-gateway/internal/core/policy"
	"github.com/dsh-gateway/dsh-gateway/internal/core/task"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/wire"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// An Owner carries out orders.
type Owner interface {
	Start(context.Context, policy.Caller, task.Request) (task.Receipt, error)
	Deliver(context.Context, policy.Caller, task.Delivery) (task.Receipt, error)
}

// Serve takes orders until the peer has hung up, which calls off any that is under
// way. It returns when none is. identify says who is giving each.
func Serve(stream io.ReadWriteCloser, owner Owner, identify func(From) (policy.Caller, error)) {
	s := server{owner, identify}
	methods := handler.Map{
		methodStart:   strict(func(ctx context.Context, o start) (task.Receipt, error) { return onWire(s.start(ctx, o)) }),
		methodDeliver: strict(func(ctx context.Context, o deliver) (task.Receipt, error) { return onWire(s.deliver(ctx, o)) }),
		methodFirst:   strict(s.first),
	}
	// How the connection ended is of no use to an owner.
	_ = jrpc2.NewServer(methods, &jrpc2.ServerOptions{Concurrency: 1, DisableBuiltin: true}).Start(wire.NewLines(stream)).Wait()
}

// strict refuses parameters with a field that P lacks, as it could be a restriction.
func strict[P, R any](method func(context.Context, P) (R, error)) jrpc2.Handler {
	checked, _ := handler.Check(method) // Its type is one that passes.
	return checked.SetStrict(true).AllowArray(false).Wrap()
}

func onWire(receipt task.Receipt, err error) (task.Receipt, error) {
	if err != nil {
		refusal := fault.Of(err)
		return task.Receipt{}, jrpc2.Errorf(codeRefused, "%s", refusal.Message).WithData(refusal)
	}
	return receipt, nil
}

type server struct {
	owner    Owner
	identify func(From) (policy.Caller, error)
}

func (s server) start(ctx context.Context, o start) (task.Receipt, error) {
	caller, err := s.identify(o.From)
	if err != nil {
		return task.Receipt{}, err
	}
	return s.owner.Start(ctx, caller, o.Request)
}

func (s server) deliver(ctx context.Context, o deliver) (task.Receipt, error) {
	caller, err := s.identify(o.From)
	if err != nil {
		return task.Receipt{}, err
	}
	return s.owner.Deliver(ctx, caller, o.Delivery)
}

func (s server) first(ctx context.Context, o firstOrder) (reply firstReply, err error) {
	switch {
	case o.Start != nil:
		reply.Receipt, err = s.start(ctx, start{o.From, *o.Start})
	case o.Deliver != nil:
		reply.Receipt, err = s.deliver(ctx, deliver{o.From, *o.Deliver})
	default:
		err = jrpc2.Errorf(jrpc2.InvalidParams, "the order asks for nothing")
	}
	if driver.CodeOf(err) != "" {
		return firstReply{Refusal: fault.Of(err)}, nil
	}
	return reply, err
}
