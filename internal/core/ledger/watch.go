package ledger

import (
	"cmp"
	"context"
	"iter"
	"slices"

	"github.com/dsh-gateway/dsh-gateway/internal/core/store"
)

// An Update brings a list of children up to date.
type Update struct {
	// Whole says that Children replaces the list. Otherwise they are new, or may
	// have changed.
	Whole bool `json:"whole"`
	// Preview says that Children are only the trees that changed last, to be shown
	// while a long list is read. The next Update is Whole.
	Preview  bool    `json:"preview,omitempty"`
	Children []Child `json:"children"`
}

// Watch yields every child of every workspace, and then what changes, until ctx
// ends.
func (v View) Watch(ctx context.Context) iter.Seq2[Update, error] {
	return func(yield func(Update, error) bool) {
		if err := v.caller.MustBePerson("watch all children"); err != nil {
			yield(Update{}, err)
			return
		}
		if preview, err := v.preview(); err != nil || preview.Preview {
			if !yield(preview, err) || err != nil {
				return
			}
		}
		var known map[string]bool
		var revision int64
		err := v.ledger.await(ctx, []string{store.Anything}, func() (done bool, err error) {
			var update Update
			err = v.ledger.db.View(func(tx *store.Tx) error {
				if known != nil {
					update.Children = v.summarizeAll(tx, tx.Since(revision))
					addIDs(known, update.Children)
				}
				// What is deleted leaves no revision behind.
				update.Whole, revision = known == nil || len(known) != tx.CountPublished(), tx.Revision()
				return nil
			})
			if err == nil && update.Whole {
				known = map[string]bool{}
				update.Children, err = v.listInPieces()
				addIDs(known, update.Children)
			}
			return err == nil && (update.Whole || len(update.Children) > 0) && !yield(update, nil), err
		})
		if err != nil {
			yield(Update{}, err)
		}
	}
}

// listInPieces lets others use the store while a long list is read. What changes
// meanwhile wakes Watch again, which then mends the list.
func (v View) listInPieces() (children []Child, err error) {
	const piece = 100
	children = []Child{}
	var cursor int64
	for rows := make([]*store.Child, piece); len(rows) == piece && err == nil; {
		err = v.ledger.db.View(func(tx *store.Tx) error {
			rows, cursor = tx.Page(cursor, piece)
			children = append(children, v.summarizeAll(tx, rows)...)
			return nil
		})
	}
	return children, err
}

func (v View) preview() (update Update, err error) {
	const longList, writes = 1000, 100
	err = v.ledger.read(func(tx *store.Tx) error {
		if tx.CountPublished() < longList {
			return nil
		}
		var tops, rows []*store.Child
		for _, child := range tx.Since(tx.Revision() - writes) {
			if top := topOf(tx, child); !slices.Contains(idsOf(tops), top.ID) {
				tops = append(tops, top)
			}
		}
		slices.SortStableFunc(tops, func(a, b *store.Child) int { return cmp.Compare(a.CreatedMs, b.CreatedMs) })
		for _, top := range tops {
			rows = append(rows, treeOf(tx, top)...)
		}
		update = Update{Preview: true, Children: v.summarizeAll(tx, rows)}
		return nil
	})
	return update, err
}

func addIDs(ids map[string]bool, children []Child) {
	for _, child := range children {
		ids[child.ID] = true
	}
}

// Follow describes the child at once, and again whenever it may have changed, until ctx ends.
func (v View) Follow(ctx context.Context, id string) iter.Seq2[Detail, error] {
	return func(yield func(Detail, error) bool) {
		err := v.follow(ctx, id, func(id string) (done bool, err error) {
			var detail Detail
			err = v.ledger.db.View(withRow(id, func(tx *store.Tx, row *store.Child) error { detail = v.detail(tx, row); return nil }))
			return err == nil && !yield(detail, nil), err
		})
		if err != nil {
			yield(Detail{}, err)
		}
	}
}
