package owner

import (
	"context"
	"errors"
	"strings"
	"sync"

	"github.com/dsh-gateway/dsh-gateway/internal/core/admit"
	"github.com/dsh-gateway/dsh-gateway/internal/core/ledger"
	"github.com/dsh-gateway/dsh-gateway/internal/core/policy"
	"github.com/dsh-gateway/dsh-gateway/internal/core/task"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// Start returns a child whose runtime has accepted its first turn, or leaves nothing behind.
func (o *Owner) Start(ctx context.Context, caller policy.Caller, request task.Request) (task.Receipt, error) {
	return o.start(ctx, caller, request, func() error { return nil })
}

// StartAll starts all of the children or none.
func (o *Owner) StartAll(ctx context.Context, caller policy.Caller, requests []task.Request) ([]task.Receipt, error) {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	receipts := make([]task.Receipt, len(requests))
	var pending, starting sync.WaitGroup
	pending.Add(len(requests))
	for i, request := range requests {
		starting.Go(func() {
			arrive := sync.OnceFunc(pending.Done)
			defer arrive()
			var err error
			if receipts[i], err = o.start(ctx, caller, request, func() error { arrive(); pending.Wait(); return ctx.Err() }); err != nil {
				fail(err)
			}
		})
	}
	starting.Wait()
	if ctx.Err() == nil {
		return receipts, nil
	}
	err := context.Cause(ctx)
	for _, receipt := range receipts {
		if receipt.ID != "" && !receipt.Reused {
			err = errors.Join(err, o.config.Ledger.As(caller).Stop(context.WithoutCancel(ctx), receipt.ID))
		}
	}
	return nil, err
}

// start calls ready as late as it can before the first turn, and perhaps more than once.
func (o *Owner) start(ctx context.Context, caller policy.Caller, request task.Request, ready func() error) (task.Receipt, error) {
	first, err := task.Check(driver.Message{Text: request.Prompt, Images: request.Images})
	if err != nil {
		return task.Receipt{}, err
	}
	for {
		if request.Key != "" {
			if receipt, found, err := o.config.Ledger.As(caller).Started(ctx, request.Key, ready); found || err != nil {
				return receipt, err
			}
		}
		if receipt, err := o.startNew(ctx, caller, request, first, ready); !errors.Is(err, ledger.ErrOvertaken) {
			return receipt, err
		}
	}
}

func (o *Owner) startNew(ctx context.Context, caller policy.Caller, request task.Request, first driver.Message, ready func() error) (task.Receipt, error) {
	inside := o.config.Inside != nil
	for _, provider := range append([]string{request.Provider}, request.Fallback...) {
		description, err := o.config.Registry.Describe(ctx, provider)
		if err != nil {
			return task.Receipt{}, err
		}
		if description.Unprobed && inside {
			return o.startElsewhere(ctx, caller, request, ready)
		}
	}
	admitted, err := o.config.Start(ctx, caller, request)
	if err != nil {
		return task.Receipt{}, err
	}
	if inside { // Its environment is not the user's, so it installs nothing.
		return o.startElsewhere(ctx, caller, request, ready)
	}
	if err := o.install(ctx, admitted); err != nil { // Here, where someone sees the progress.
		return task.Receipt{}, err
	}
	if o.handsOver() {
		return o.startElsewhere(ctx, caller, request, ready)
	}
	if err := o.config.Seed(ctx, admitted); err != nil {
		return task.Receipt{}, err
	}
	errand := ledger.Start(first, request.Schema, admitted.Plan.Seed)
	if request.Mode == task.Workflow {
		errand = ledger.StartWorkflow(first, caller.Bounds)
	}
	_, receipt, err := o.activate(ctx, admitted, errand, ready)
	if err == nil {
		receipt.Notice = strings.Join(admitted.Plan.Notices, "\n")
	}
	return receipt, err
}

// install fetches the runtimes that a child may need. A workflow's script may name others than its default.
func (o *Owner) install(ctx context.Context, admitted *admit.Admission) error {
	if admitted.Child.Mode == task.Workflow {
		return nil
	}
	for _, p := range admitted.Plans() {
		if err := o.config.Registry.Install(ctx, p.Backend, p.Description); err != nil {
			return err
		}
	}
	return nil
}

// Run starts a child and returns its result once it has settled. If ctx ends first,
// a child that this call started is stopped.
func (o *Owner) Run(ctx context.Context, caller policy.Caller, request task.Request) (driver.Result, error) {
	receipt, err := o.Start(ctx, caller, request)
	if err != nil {
		return driver.Result{}, err
	}
	view := o.config.Ledger.As(caller)
	result, err := view.Result(ctx, receipt.ID)
	if err != nil && ctx.Err() != nil && !receipt.Reused {
		ctx = context.WithoutCancel(ctx)
		if err = view.Stop(ctx, receipt.ID); err == nil {
			result, err = view.Result(ctx, receipt.ID)
		}
	}
	return result, err
}
