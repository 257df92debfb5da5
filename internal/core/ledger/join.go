package ledger

import (
	"encoding/binary"
	"encoding/json"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/core/store"
	"github.com/dsh-gateway/dsh-gateway/internal/core/text"
	"github.com/dsh-gateway/dsh-gateway/internal/core/transcript"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// A message is stored in pieces as it streams, and a row costs far more than a few words. So when a
// turn has ended, each run of pieces becomes one event, with the number of the last. A reader
// may stand in the middle of that run, so the event also says where the pieces were joined.

// worthJoining is the fewest pieces for which a turn is read again.
const worthJoining = 16

// A joined event is stored with its Joints. From the last piece back to the second, each has
// two varints: the piece's length, and how far its number was above that of the piece before.
type joined struct {
	driver.Event
	Joints []byte `json:"joints,omitempty"`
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
			for len(page) > 0 {
				n := 1
				for n < len(page) && transcript.Continues(page[0], page[n]) {
					n++
				}
				join(tx, child.ID, page[:n])
				page = page[n:]
			}
		}))
		more = more && err == nil
	}
}

func join(tx *store.Tx, child string, pieces []driver.Event) {
	last := len(pieces) - 1
	if last == 0 {
		return
	}
	whole := joined{Event: pieces[0]}
	var words strings.Builder
	for i, piece := range pieces {
		words.WriteString(piece.Text)
		if back := last - i; back > 0 {
			whole.Joints = binary.AppendUvarint(whole.Joints, uint64(len(pieces[back].Text)))
			whole.Joints = binary.AppendUvarint(whole.Joints, uint64(pieces[back].Seq-pieces[back-1].Seq))
		}
	}
	whole.Seq, whole.Text = 0, words.String()
	tx.Merge(child, pieces[0].Seq, pieces[last].Seq, text.JSON(whole))
}

// split parts an event's text after the piece with this number or, if it has none, the nearest below.
// If there is such a piece, at is its number.
func split(stored *store.Event, seq int64) (head, tail string, at int64) {
	var event joined
	_ = json.Unmarshal([]byte(stored.Body), &event) // A damaged one has no pieces.
	end, joints := len(event.Text), event.Joints
	for at = stored.Seq; at > seq; {
		length, n := binary.Uvarint(joints)
		gap, m := binary.Uvarint(joints[max(n, 0):])
		if n <= 0 || m <= 0 || length > uint64(end) {
			return "", event.Text, 0
		}
		end, at, joints = end-int(length), at-int64(gap), joints[n+m:]
	}
	return event.Text[:end], event.Text[end:], at
}
