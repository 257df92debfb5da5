package ledger

import (
	"iter"
	"slices"

	"github.com/dsh-gateway/dsh-gateway/internal/core/policy"
	"github.com/dsh-gateway/dsh-gateway/internal/core/store"
	"github.com/dsh-gateway/dsh-gateway/internal/core/task"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// A View is the ledger as one caller may see and change it. Wherever a method takes
// an id, a unique prefix of it will do.
type View struct {
	ledger *Ledger
	caller policy.Caller
}

// As returns the caller's view.
func (l *Ledger) As(caller policy.Caller) View { return View{l, caller} }

// LookUp returns the child that id names.
func (v View) LookUp(id string) (child task.Child, err error) {
	err = v.read(id, func(_ *store.Tx, row *store.Child) error { child = childOf(row); return nil })
	return child, err
}

// Authority returns what the caller may do now.
func (v View) Authority() (authority policy.Authority, err error) {
	err = v.ledger.read(func(tx *store.Tx) (err error) { authority, err = v.authority(tx); return err })
	return authority, err
}

func (v View) authority(tx *store.Tx) (policy.Authority, error) {
	authority := policy.Authority{Caller: v.caller, Home: v.ledger.home}
	if v.caller.Role != policy.Child {
		return authority, nil
	}
	self, err := find(tx, v.caller.ID)
	if err != nil {
		return policy.Authority{}, err
	}
	authority.Self = new(childOf(self))
	return authority, authority.Self.Unreadable
}

// MayChange refuses a caller that may only read the child.
func (v View) MayChange(id string) error {
	return v.ledger.read(v.addressing(id, func(*store.Tx, *store.Child) error { return nil }))
}

func (v View) read(id string, work func(*store.Tx, *store.Child) error) error {
	return v.ledger.read(func(tx *store.Tx) error {
		child, err := v.readable(tx, id)
		if err != nil {
			return err
		}
		return work(tx, child)
	})
}

func (v View) write(id string, work func(*store.Tx, *store.Child) error) error {
	return v.ledger.write(v.addressing(id, work))
}

// addressing has work done on the child that id names, if the caller may change it.
func (v View) addressing(id string, work func(*store.Tx, *store.Child) error) func(*store.Tx) error {
	return func(tx *store.Tx) error {
		child, err := resolve(tx, id)
		if err == nil {
			err = v.caller.MayAddress(child.ID, parentsOf(tx, child))
		}
		if err != nil {
			return err
		}
		return work(tx, child)
	}
}

func (v View) readable(tx *store.Tx, id string) (*store.Child, error) {
	child, err := resolve(tx, id)
	if err != nil {
		return nil, err
	}
	return child, v.caller.MayRead(child.ID, topOf(tx, child).Shared, parentsOf(tx, child))
}

func parentsOf(tx *store.Tx, child *store.Child) iter.Seq[string] {
	return func(yield func(string) bool) {
		for above := child; above != nil && yield(above.Parent); {
			above = tx.Child(above.Parent)
		}
	}
}

// exact returns the whole ids of the children, each once. It is for the start of a
// wait, which buries the dead itself and within its own time.
func (v View) exact(ids ...string) (whole []string, err error) {
	err = v.ledger.db.View(func(tx *store.Tx) error {
		for _, id := range ids {
			child, err := v.readable(tx, id)
			if err != nil {
				return err
			}
			if !slices.Contains(whole, child.ID) {
				whole = append(whole, child.ID)
			}
		}
		return nil
	})
	return whole, err
}

func resolve(tx *store.Tx, prefix string) (*store.Child, error) {
	switch found := tx.ByPrefix(prefix, 2); {
	case len(found) == 0 || prefix == "":
		return nil, notFound(prefix)
	case len(found) > 1:
		return nil, driver.Errorf(driver.CodeInvalidRequest, "%q starts more than one id (%s, %s); give more of it", prefix, found[0].ID, found[1].ID)
	default:
		return found[0], nil
	}
}
