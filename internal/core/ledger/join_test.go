package ledger

import (
	"context"
	"testing"

	"pgregory.net/rapid"

	"github.com/dsh-gateway/dsh-gateway/internal/core/store"
	"github.com/dsh-gateway/dsh-gateway/internal/core/task"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

func TestAReaderInTheMiddleOfAJoinMissesAndRepeatsNothing(t *testing.T) {
	db, err := store.Open(t.TempDir())
	expect.NoError(t, err)
	defer func() { expect.NoError(t, db.Close()) }()
	rapid.Check(t, func(t *rapid.T) {
		child, words := task.NewID(), rapid.SliceOfN(rapid.StringN(0, 200, -1), 2, 8).Draw(t, "pieces")
		err := db.UpdateUnsynced(context.Background(), func(tx *store.Tx) error {
			for _, piece := range words {
				for range rapid.IntRange(0, 2).Draw(t, "events of another child") {
					record(tx, "other", driver.Event{Type: driver.EventText})
				}
				record(tx, child, driver.Event{Type: driver.EventText, Text: piece})
			}
			pieces := readEvents(tx, child, 0)
			join(tx, child, pieces)
			whole := tx.Events(child, 0, eventPage)
			for cursor := pieces[0].Seq - 1; cursor < whole[0].Seq; cursor++ {
				var had, lacks string
				for _, piece := range pieces {
					if piece.Seq <= cursor {
						had += piece.Text
					} else {
						lacks += piece.Text
					}
				}
				rest := readEvents(tx, child, cursor)
				if head, _, _ := split(whole[0], cursor); len(rest) != 1 || rest[0].Text != lacks || head != had {
					t.Fatalf("at %d of %+v, the reader has had %q and gets %+v", cursor, pieces, head, rest)
				}
			}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	})
}
