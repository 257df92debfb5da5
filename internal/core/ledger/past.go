package ledger

import (
	"encoding/json"
	"fmt"

	"github.com/dsh-gateway/dsh-gateway/internal/core/fork"
	"github.com/dsh-gateway/dsh-gateway/internal/core/store"
	"github.com/dsh-gateway/dsh-gateway/internal/core/task"
	"github.com/dsh-gateway/dsh-gateway/internal/core/text"
	"github.com/dsh-gateway/dsh-gateway/internal/core/transcript"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// Past returns what the model of the child with exactly this id has seen in its ended turns.
func (l *Ledger) Past(id string) (past fork.Past, err error) {
	err = l.read(withRow(id, func(tx *store.Tx, child *store.Child) (err error) {
		past, err = pastOf(tx, child)
		return err
	}))
	return past, err
}

// ForkSource returns the child that id names, if it has something to fork.
func (v View) ForkSource(id string) (source task.Child, err error) {
	err = v.read(id, func(_ *store.Tx, row *store.Child) error {
		if source = childOf(row); source.Mode == task.Workflow {
			return driver.Errorf(driver.CodeInvalidRequest, "%s is the run of a workflow, and has no conversation; fork one of its agents", row.ID)
		}
		if row.ResultSeq == 0 {
			return driver.Errorf(driver.CodeInvalidRequest, "child %s has ended no turn yet, so there is nothing to fork; wait for it, or interrupt it", row.ID)
		}
		return nil
	})
	return source, err
}

func pastOf(tx *store.Tx, child *store.Child) (fork.Past, error) {
	past := fork.Past{Child: childOf(child)}
	if body := tx.Seed(child.ID); body != "" {
		if err := json.Unmarshal([]byte(body), &past.Inherited); err != nil {
			return fork.Past{}, fmt.Errorf("the turns that child %s was forked with are damaged (%w); start a new child", child.ID, err)
		}
	}
	past.Own = fork.Recall(func(yield func(driver.Event) bool) {
		for event := range eventsAfter(tx, child.ID, 0) {
			if event.Seq > child.ResultSeq || !yield(withImages(tx, child.ID, event)) {
				return
			}
		}
	})
	return past, nil
}

// withImages fills in the pictures of a message, which only the mailbox keeps.
func withImages(tx *store.Tx, child string, event driver.Event) driver.Event {
	if len(event.Images) > 0 {
		if envelope := tx.Message(child, event.ID); envelope != nil {
			event.Images = unseal(tx, envelope).Images
		}
	}
	return event
}

// plant stores a seed, which may be nil, with its child.
func plant(tx *store.Tx, child *store.Child, seed *fork.Seed) {
	if seed != nil {
		tx.SetSeed(child.ID, text.JSON(seed))
		record(tx, child.ID, driver.Event{Type: driver.EventNotice, From: transcript.FromGateway, Text: seed.Announcement()})
	}
}
