package owner

import (
	"context"
	"errors"

	"github.com/dsh-gateway/dsh-gateway/internal/core/fault"
	"github.com/dsh-gateway/dsh-gateway/internal/core/ledger"
	"github.com/dsh-gateway/dsh-gateway/internal/core/policy"
	"github.com/dsh-gateway/dsh-gateway/internal/core/schema"
	"github.com/dsh-gateway/dsh-gateway/internal/core/task"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// Send gives a child a message, or the caller's parent a report.
func (o *Owner) Send(ctx context.Context, caller policy.Caller, id string, message driver.Message, options task.SendOptions) (task.Receipt, error) {
	message, err := task.Check(message)
	if err != nil {
		return task.Receipt{}, err
	}
	if err := checkSchema(id, options); err != nil {
		return task.Receipt{}, err
	}
	if receipt, reported, err := o.config.Ledger.As(caller).Report(id, message, options.Key); reported {
		return receipt, err
	}
	return o.Deliver(ctx, caller, task.Delivery{Child: id, Message: &message, SendOptions: options})
}

func checkSchema(id string, options task.SendOptions) error {
	switch {
	case options.Schema == nil:
		return nil
	case options.Steer || id == ledger.Parent:
		return driver.Errorf(driver.CodeInvalidRequest, "a steer or a report has no answer of its own, so it takes no schema; send a plain message")
	}
	if _, err := schema.Compile(*options.Schema); err != nil {
		return driver.Errorf(driver.CodeUnsupportedSchema, "%v", err)
	}
	return nil
}

// Deliver returns once the delivery is on disk. A settled child is resumed first; if
// it cannot be, nothing is accepted.
func (o *Owner) Deliver(ctx context.Context, caller policy.Caller, d task.Delivery) (task.Receipt, error) {
	view := o.config.Ledger.As(caller)
	for {
		receipt, settled, err := view.Deliver(ctx, d)
		if err != nil || settled == nil {
			return receipt, err
		}
		if d.Child = settled.ID; o.handsOver() {
			return o.deliverElsewhere(ctx, caller, d)
		}
		admitted, err := o.config.Resume(ctx, *settled)
		if err != nil {
			return task.Receipt{}, err
		}
		if err := o.install(ctx, admitted); err != nil {
			return task.Receipt{}, fault.NotResumable(settled.ID, err)
		}
		if _, receipt, err := o.activate(ctx, admitted, view.Delivering(d), nil); !errors.Is(err, ledger.ErrOvertaken) {
			return receipt, err
		}
	}
}
