package ledger

import (
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/core/store"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

func TestAGivingBackThatIsRunAgainStillRetractsTheMessage(t *testing.T) {
	db, err := store.Open(t.TempDir())
	expect.NoError(t, err)
	defer func() { expect.NoError(t, db.Close()) }()
	child, envelope := &store.Child{ID: "child"}, &store.Message{Recipient: "child", Kind: kindMessage}
	expect.NoError(t, db.Update(t.Context(), func(tx *store.Tx) error {
		tx.Insert(child)
		post(tx, envelope, letter{Message: driver.Message{Text: "once"}})
		beginTurn(tx, child, []*store.Message{envelope})
		return nil
	}))
	for _, failure := range []error{store.ErrFull, nil} {
		_ = db.Update(t.Context(), func(tx *store.Tx) error { giveBack(tx, child, []*store.Message{envelope}); return failure })
	}
	expect.NoError(t, db.View(func(tx *store.Tx) error {
		if events, pending := readEvents(tx, child.ID, 0), tx.Pending(child.ID); len(events) != 0 || len(pending) != 1 {
			t.Errorf("the transcript has %+v, and %d messages wait", events, len(pending))
		}
		return nil
	}))
}
