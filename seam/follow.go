package seam

import (
	"context"
	"iter"

	"github.com/dsh-gateway/dsh-gateway/internal/core/store"
)

// Follow describes the child at once, and again whenever it, its mailbox or its
// transcript may have changed, until ctx ends. It goes on while the child is
// settled. As with Watch, changes that come while the reader is busy are merged.
func (c *Caller) Follow(ctx context.Context, id string) iter.Seq2[Detail, error] {
	return func(yield func(Detail, error) bool) {
		child, err := c.lookUp(id)
		if err == nil {
			err = c.service.awaitOthers(ctx, []string{child.ID, store.Transcript(child.ID)}, func() (done bool, err error) {
				detail, err := c.Get(child.ID)
				return err == nil && !yield(detail, nil), err
			})
		}
		if err != nil {
			yield(Detail{}, err)
		}
	}
}
