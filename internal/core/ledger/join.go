package ledger

import (
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/core/store"
	"github.com/dsh-gateway/dsh-gateway/internal/core/text"
	"github.com/dsh-gateway/dsh-gateway/internal/core/transcript"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// A message is stored in pieces as it streams, and a row costs far more than a few words. So when a
// turn has ended, each run of pieces is joined in the row of the last. Readers may hold the number
// of any piece, so they still get the pieces.

// worthJoining is the fewest pieces for which a turn is read again.
const worthJoining = 16

// A joined event is the last of its pieces, with the text of all and their packed joints.
type joined struct {
	driver.Event
	Joints []byte `json:"joints,omitempty"`
}

func isPiece(event driver.Event) bool { return transcript.Continues(event, event) }

// joinable reports whether joining two events would lose nothing.
func joinable(a, b driver.Event) bool {
	b.Seq, b.Time, b.Text = a.Seq, a.Time, a.Text
	return isPiece(a) && reflect.DeepEqual(a, b)
}

// joinPieces joins those of the turn that has just ended. It takes a page at a time, so as to keep no
// other writer waiting. It only saves space, so a failure leaves them as they are and ends nothing.
func (j *Journal) joinPieces() {
	if j.pieces.Swap(0) < worthJoining {
		return
	}
	for after, more := int64(0), true; more; {
		err := j.ledger.db.UpdateUnsynced(j.lifetime, j.fenced(func(tx *store.Tx, child *store.Child) {
			page := readEvents(tx, child.ID, max(after, child.TurnSeq))
			if more = len(page) == eventPage; more {
				after = page[eventPage-1].Seq
			}
			joinRuns(tx, child.ID, page)
		}))
		more = more && err == nil
	}
}

func joinRuns(tx *store.Tx, child string, events []driver.Event) {
	for len(events) > 0 {
		n := 1
		for n < len(events) && joinable(events[0], events[n]) {
			n++
		}
		if n > 1 {
			tx.Merge(child, events[0].Seq, events[n-1].Seq, text.JSON(join(events[:n])))
		}
		events = events[n:]
	}
}

func join(pieces []driver.Event) joined {
	var words strings.Builder
	var j joints
	for i, piece := range pieces {
		if words.WriteString(piece.Text); i > 0 {
			former := pieces[i-1]
			j.lengths = append(j.lengths, int64(len(piece.Text)))
			j.gaps = append(j.gaps, piece.Seq-former.Seq)
			j.pauses = append(j.pauses, piece.Time.UnixMilli()-former.Time.UnixMilli())
		}
	}
	whole := joined{Event: pieces[len(pieces)-1], Joints: j.pack()}
	whole.Seq, whole.Text = 0, words.String()
	return whole
}

// pieces undoes join. From where the joints are damaged, the text stays in one piece.
func (whole joined) pieces() (pieces []driver.Event) {
	rest, j := whole.Event, unpack(whole.Joints)
	for i, length := range slices.Backward(j.lengths) {
		start := int64(len(rest.Text)) - length
		if length < 0 || start < 0 || j.gaps[i] <= 0 {
			break
		}
		piece := rest
		piece.Text, rest.Text = rest.Text[start:], rest.Text[:start]
		rest.Seq, rest.Time = rest.Seq-j.gaps[i], rest.Time.Add(-time.Duration(j.pauses[i])*time.Millisecond)
		pieces = append(pieces, piece)
	}
	pieces = append(pieces, rest)
	slices.Reverse(pieces)
	return pieces
}
