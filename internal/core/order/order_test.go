package order

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/core/policy"
	"github.com/dsh-gateway/dsh-gateway/internal/core/task"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// An obedient owner answers with the label of what it was asked to start.
type obedient struct{ err error }

func (o obedient) Start(_ context.Context, _ policy.Caller, request task.Request) (task.Receipt, error) {
	return task.Receipt{ID: request.Label}, o.err
}

func (o obedient) Deliver(_ context.Context, _ policy.Caller, d task.Delivery) (task.Receipt, error) {
	return task.Receipt{ID: d.Child}, o.err
}

func connect(t *testing.T, owner Owner) net.Conn {
	ours, theirs := net.Pipe()
	var serving sync.WaitGroup
	serving.Go(func() { Serve(theirs, owner, func(from From) (policy.Caller, error) { return from.Caller, nil }) })
	t.Cleanup(func() { _ = ours.Close(); serving.Wait() })
	return ours
}

func TestAnErrorCrossesAsItIs(t *testing.T) {
	for _, want := range []error{nil, driver.Errorf(driver.CodeDepthExceeded, "too deep"), errors.New("the disk is full")} {
		receipt, err := Start(t.Context(), connect(t, obedient{want}), From{}, task.Request{Label: "made"})
		if fmt.Sprint(err) != fmt.Sprint(want) || driver.CodeOf(err) != driver.CodeOf(want) || (receipt.ID == "made") != (want == nil) {
			t.Errorf("got %+v, %v; want %v", receipt, err, want)
		}
	}
}

func TestWhatAnOwnerDoesNotUnderstandIsRefused(t *testing.T) {
	for _, newer := range []struct{ method, params string }{
		{"v3.start", `{"request":{}}`},
		{methodStart, `{"request":{"denyPaths":["/"]}}`},
		{methodStart, `{"request":{},"bounds":[{"hours":"9-5"}]}`},
		{methodDeliver, `{"delivery":{"child":"a","deadline":{}}}`},
		{methodFirst, `{"start":{"denyPaths":["/"]}}`},
	} {
		_, err := give(t.Context(), connect(t, obedient{}), newer.method, json.RawMessage(newer.params), firstOrder{Start: &task.Request{Key: "k"}})
		if driver.CodeOf(err) != driver.CodeUnsupportedCapability {
			t.Errorf("%s %s gave %v", newer.method, newer.params, err)
		}
	}
}

func TestAnOwnerThatDiesOrFreezesEndsTheCall(t *testing.T) {
	ours, theirs := net.Pipe()
	go func() {
		_, _ = bufio.NewReader(theirs).ReadString('\n')
		_ = theirs.Close()
	}()
	if _, err := Deliver(t.Context(), ours, From{}, task.Delivery{}); err == nil || !strings.Contains(err.Error(), "died") {
		t.Errorf("a dead owner gave %v", err)
	}

	ctx, cancel := context.WithCancel(t.Context())
	ours, theirs = net.Pipe()
	go func() {
		_, _ = theirs.Read(make([]byte, 1))
		cancel()
	}()
	if _, err := Deliver(ctx, ours, From{}, task.Delivery{}); !errors.Is(err, context.Canceled) {
		t.Errorf("a frozen owner gave %v", err)
	}
}
