package order

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"

	"github.com/creachadair/jrpc2"

	"github.com/dsh-gateway/dsh-gateway/internal/core/task"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/wire"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// Start has the owner at the other end of stream start a child, and closes the stream.
// If ctx ends first, that undoes a start that is still under way.
func Start(ctx context.Context, stream io.ReadWriteCloser, from From, request task.Request) (task.Receipt, error) {
	return give(ctx, stream, methodStart, start{from, request}, firstOrder{From: from, Start: &request})
}

// Deliver is Start for a child that must be resumed.
func Deliver(ctx context.Context, stream io.ReadWriteCloser, from From, delivery task.Delivery) (task.Receipt, error) {
	return give(ctx, stream, methodDeliver, deliver{from, delivery}, firstOrder{From: from, Deliver: &delivery})
}

// give falls back on the first release's form of the order, if that loses nothing.
func give(ctx context.Context, stream io.ReadWriteCloser, method string, params any, first firstOrder) (receipt task.Receipt, err error) {
	client := jrpc2.NewClient(wire.NewLines(stream), nil)
	defer func() { _ = client.Close() }()
	defer context.AfterFunc(ctx, func() { _ = stream.Close() })() // A write to a frozen owner would not end.
	err = client.CallResult(ctx, method, params, &receipt)
	if jrpc2.ErrorCode(err) == jrpc2.MethodNotFound && first.isWhole() {
		var reply firstReply
		if err = client.CallResult(ctx, methodFirst, first, &reply); reply.Refusal != nil {
			return task.Receipt{}, reply.Refusal
		}
		receipt = reply.Receipt
	}
	if err != nil {
		return task.Receipt{}, cmp.Or(ctx.Err(), explainFailure(err, client.IsStopped()))
	}
	return receipt, nil
}

// isWhole reports whether the first release would understand all of the order.
func (o firstOrder) isWhole() bool {
	return o.Bounds == nil && o.Conversation == "" && (o.Start == nil || task.IsOriginal(*o.Start)) && (o.Deliver == nil || o.Deliver.Schema == nil && !o.Deliver.Orders)
}

func explainFailure(err error, hungUp bool) error {
	failure, answered := errors.AsType[*jrpc2.Error](err)
	var refusal driver.Error
	switch {
	case answered && failure.Code == codeRefused && json.Unmarshal(failure.Data, &refusal) == nil:
		if refusal.Code == driver.CodeGatewayFailed {
			return errors.New(refusal.Message)
		}
		return &refusal
	case answered && (failure.Code == jrpc2.MethodNotFound || failure.Code == jrpc2.InvalidParams):
		return driver.Errorf(driver.CodeUnsupportedCapability, "the process that is to own the child is an older dsh-gateway, which does not understand all of this request; "+
			"leave out the newer options, or try again once that process has ended")
	case answered && !hungUp:
		return errors.New(failure.Message)
	}
	return errors.New("the process that was to own the child died; list the children to see how far it got")
}
