package ledger

import (
	"context"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/dsh-gateway/dsh-gateway/internal/core/store"
	"github.com/dsh-gateway/dsh-gateway/internal/core/task"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

func TestNoReaderCanTellThatPiecesWereJoined(t *testing.T) {
	db, err := store.Open(t.TempDir())
	expect.NoError(t, err)
	defer func() { expect.NoError(t, db.Close()) }()
	piece := driver.Event{Type: driver.EventText}
	kinds := []driver.Event{piece, piece, piece, piece, {Type: driver.EventText, Memo: json.RawMessage("1")}, {Type: driver.EventThought}, {Type: driver.EventNotice}}
	rapid.Check(t, func(t *rapid.T) {
		child := task.NewID()
		err := db.UpdateUnsynced(context.Background(), func(tx *store.Tx) error {
			for _, event := range rapid.SliceOfN(rapid.SampledFrom(kinds), 1, 12).Draw(t, "events") {
				if rapid.Bool().Draw(t, "another child's comes between") {
					record(tx, "other", piece)
				}
				event.Text, event.Time = rapid.StringN(0, 100, -1).Draw(t, "text"), time.UnixMilli(rapid.Int64Range(0, 1e6).Draw(t, "time")).UTC()
				record(tx, child, event)
			}
			all, limit := readEvents(tx, child, 0), rapid.IntRange(1, 5).Draw(t, "limit")
			joinRuns(tx, child, all)
			same := func(a, b driver.Event) bool { return reflect.DeepEqual(a, b) }
			for i, event := range all {
				if got, want := readEvents(tx, child, event.Seq-1), all[i:]; !slices.EqualFunc(got, want, same) {
					t.Fatalf("from %d come %+v, want %+v", event.Seq, got, want)
				}
				if got, want := readEventsBefore(tx, child, event.Seq, limit), all[max(0, i-limit):i]; !slices.EqualFunc(got, want, same) {
					t.Fatalf("before %d come %+v, want %+v", event.Seq, got, want)
				}
			}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	})
}

func TestALongMessageTakesFewRowsAndIsReadWhole(t *testing.T) {
	db, err := store.Open(t.TempDir())
	expect.NoError(t, err)
	defer func() { expect.NoError(t, db.Close()) }()
	expect.NoError(t, db.UpdateUnsynced(t.Context(), func(tx *store.Tx) error {
		for range 2*eventPage + 5 {
			record(tx, "child", driver.Event{Type: driver.EventText, Text: "word "})
		}
		joinRuns(tx, "child", slices.Collect(eventsAfter(tx, "child", 0)))
		expect.Equal(t, "the rows", len(tx.Events("child", 0, eventPage)), 1)
		expect.Equal(t, "the pieces", len(slices.Collect(eventsAfter(tx, "child", 0))), 2*eventPage+5)
		return nil
	}))
}

func FuzzDamagedJointsLoseNoText(f *testing.F) {
	const whole = "one two three"
	f.Add(joints{[]int64{4, 5}, []int64{1, 1}, []int64{20, 20}}.pack())
	f.Add(joints{[]int64{-1, 99}, []int64{0, 1}, []int64{20}}.pack())
	f.Add([]byte("not deflated"))
	f.Fuzz(func(t *testing.T, packed []byte) {
		var text strings.Builder
		for _, piece := range (joined{driver.Event{Seq: 9, Text: whole}, packed}).pieces() {
			text.WriteString(piece.Text)
		}
		expect.Equal(t, "the text", text.String(), whole)
	})
}
