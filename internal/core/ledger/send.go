package ledger

import (
	"context"

	"github.com/dsh-gateway/dsh-gateway/internal/core/policy"
	"github.com/dsh-gateway/dsh-gateway/internal/core/store"
	"github.com/dsh-gateway/dsh-gateway/internal/core/task"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// Parent is the id by which a continuable child addresses its parent.
const Parent = "parent"

// Report posts the message to the caller's parent, if that is whom id names.
func (v View) Report(id string, message driver.Message, key string) (receipt task.Receipt, reported bool, err error) {
	if v.caller.Role != policy.Child {
		return task.Receipt{}, id == Parent, v.caller.MayReport("")
	}
	reported = true
	err = v.ledger.write(withRow(v.caller.ID, func(tx *store.Tx, self *store.Child) error {
		if reported = id == Parent || id == self.Parent; !reported {
			return nil
		}
		if d, _ := descriptorOf(self); d.Scripted {
			return v.caller.MayReport(task.OneShot) // Its parent is a script, which reads only answers.
		}
		if err := v.caller.MayReport(modeOf(self)); err != nil {
			return err
		}
		if len(message.Images) > 0 || len(message.Text) > maxMailText {
			return driver.Errorf(driver.CodeInvalidRequest, "a report is text of at most 16 KiB; shorten it, or save the rest for your answer")
		}
		if key != "" {
			key = self.ID + ":" + key // Siblings know nothing of each other's keys.
		}
		envelope := tx.ByKey(self.Parent, key)
		if envelope == nil {
			envelope = postUp(tx, self, store.Message{Kind: kindReport, Steer: true, Key: key}, message)
		}
		receipt = task.Receipt{ID: Parent, MessageID: envelope.ID, Delivery: "steer"}
		return nil
	}))
	return receipt, reported, err
}

// Deliver accepts a delivery, unless its child must be resumed first: then it returns
// that child, for a claim with [View.Delivering]. As settling and accepting are each
// one transaction, a message finds either an owner that will see it or a child to resume.
func (v View) Deliver(ctx context.Context, d task.Delivery) (receipt task.Receipt, settled *task.Child, err error) {
	ids, err := v.exact(d.Child)
	if err != nil {
		return task.Receipt{}, nil, err
	}
	e := delivery{v, d}
	err = v.ledger.await(ctx, ids, func() (decided bool, err error) {
		err = v.ledger.db.Update(ctx, withRow(ids[0], func(tx *store.Tx, child *store.Child) error {
			if err := e.judge(tx, child); err != nil {
				return err
			}
			// A resume under way may yet fail, and would strand the message.
			if decided = child.Phase != store.Starting; !decided {
				return nil
			}
			if err := checkOpen(tx, child); err != nil {
				return err
			}
			if child.Phase == store.Settled && e.bringsWork(tx, child) {
				settled = new(childOf(child))
			} else {
				receipt = e.accept(tx, child, false)
			}
			return nil
		}))
		return decided, err
	})
	return receipt, settled, err
}

// Delivering returns the errand of a resume.
func (v View) Delivering(d task.Delivery) Errand { return delivery{v, d} }

type delivery struct {
	from View
	task.Delivery
}

// judge runs in the transaction that acts on its verdict.
func (d delivery) judge(tx *store.Tx, row *store.Child) error {
	child := childOf(row)
	authority, err := d.from.authority(tx)
	if err == nil {
		err = authority.MaySend(child)
	}
	switch declared := child.Descriptor.Capabilities; {
	case err != nil:
		return err
	case child.Mode == task.Workflow && d.Orders:
	case child.Mode == task.Workflow:
		return driver.Errorf(driver.CodeNotResumable, "%s is the run of a workflow, and takes no messages; resume it as a workflow", child.ID)
	case d.Orders:
		return notARun(child.ID)
	case child.Mode == task.ChatMode:
		return driver.Errorf(driver.CodeNotResumable, "%s is a chat, and takes messages only in the client that started it", child.ID)
	case child.Mode != task.Continuable:
		return driver.Errorf(driver.CodeNotResumable, "%s is a one-shot child, and takes no more messages; start a continuable one", child.ID)
	case d.from.caller.Role == policy.Person && d.Steer && !declared.Steer:
		return driver.Errorf(driver.CodeUnsupportedCapability, "provider %q does not support steer; queue the message instead", child.Provider)
	case d.Schema != nil && !declared.OutputSchema:
		return driver.Errorf(driver.CodeUnsupportedCapability, "provider %q does not support outputSchema; send the message without one", child.Provider)
	case d.Message != nil && len(d.Message.Images) > 0 && !declared.Images:
		return driver.Errorf(driver.CodeUnsupportedCapability, "provider %q does not support images; send the message without them", child.Provider)
	}
	return nil
}

func (d delivery) bringsWork(tx *store.Tx, child *store.Child) bool {
	if d.Message == nil {
		return len(tx.Pending(child.ID)) > 0
	}
	earlier := tx.ByKey(child.ID, d.Key)
	return earlier == nil || earlier.State != store.Taken
}

func (d delivery) row(tx *store.Tx, child task.Child) (*store.Child, error) {
	row, err := find(tx, child.ID)
	if err != nil {
		return nil, err
	}
	if row.Phase != store.Settled || !d.bringsWork(tx, row) {
		return nil, ErrOvertaken
	}
	return row, d.judge(tx, row)
}

func (d delivery) deliver(tx *store.Tx, child *store.Child) task.Receipt {
	return d.accept(tx, child, true)
}

func (d delivery) accept(tx *store.Tx, child *store.Child, resumed bool) task.Receipt {
	if d.bringsWork(tx, child) {
		tx.MarkAll(child.ID, store.Held, store.Waiting)
		d.from.listen(tx, child, resumed)
	}
	if d.Message == nil {
		return task.Receipt{ID: child.ID}
	}
	envelope := tx.ByKey(child.ID, d.Key)
	if d.Orders {
		envelope = sameOrders(tx, child, d.Message.Text)
	}
	if envelope == nil {
		steer := (d.Steer || d.from.caller.Role != policy.Person) && d.Schema == nil // Agents always steer.
		envelope = &store.Message{Recipient: child.ID, Sender: d.from.caller.ID, Kind: kindMessage, Steer: steer, Key: d.Key}
		message := letter{Message: *d.Message}
		if d.Schema != nil {
			message.Schema = *d.Schema
		}
		if d.Orders {
			envelope.Steer, message.Bounds = false, d.from.caller.Bounds
		}
		post(tx, envelope, message)
	}
	receipt := task.Receipt{ID: child.ID, MessageID: envelope.ID, Delivery: "queue"}
	if started, _ := descriptorOf(child); envelope.Steer && started.Capabilities.Steer && child.Phase == store.Running && !child.Interrupted {
		receipt.Delivery = "steer"
	}
	return receipt
}
