package ledger

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/core/store"
	"github.com/dsh-gateway/dsh-gateway/internal/core/transcript"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// Spending is what children have spent: in all, and split in three ways.
type Spending struct {
	Total     driver.Usage `json:"total"`
	Providers []Share      `json:"providers"`
	// Trees are named by the id of their top child.
	Trees []Share `json:"trees"`
	// Days are named as in 2006-01-02, in local time.
	Days []Share `json:"days"`
}

// A Share is one part of Spending.
type Share struct {
	Name string `json:"name"`
	// Label is set for a tree.
	Label string       `json:"label,omitempty"`
	Usage driver.Usage `json:"usage"`
}

// Spending totals the usage of the children in scope, from since on.
func (v View) Spending(scope Scope, since time.Time) (Spending, error) {
	children, err := v.List(scope)
	if err != nil {
		return Spending{}, err
	}
	var total driver.Usage
	providers, trees, days := shares{}, shares{}, shares{}
	tops := map[string]Child{}
	for _, child := range children { // Parents come first.
		top, below := tops[child.Parent]
		if !below {
			top = child
		}
		if tops[child.ID] = top; child.Usage == (driver.Usage{}) || child.State == Settled && child.Updated.Before(since) {
			continue
		}
		var events []*store.Event
		if err := v.ledger.db.View(func(tx *store.Tx) error { events = tx.UsageEvents(child.ID); return nil }); err != nil {
			return Spending{}, err
		}
		for _, stored := range events {
			if event := decodeEvent(stored); event.Usage != nil && !event.Time.Before(since) {
				total = transcript.Sum(total, *event.Usage)
				providers.add(Share{Name: cmp.Or(event.From, child.Provider), Usage: *event.Usage})
				trees.add(Share{Name: top.ID, Label: top.Label, Usage: *event.Usage})
				days.add(Share{Name: event.Time.Local().Format(time.DateOnly), Usage: *event.Usage})
			}
		}
	}
	largestFirst := func(a, b Share) int {
		return cmp.Or(cmp.Compare(transcript.Tokens(b.Usage), transcript.Tokens(a.Usage)), cmp.Compare(a.Name, b.Name))
	}
	return Spending{
		Total: total, Providers: providers.sorted(largestFirst), Trees: trees.sorted(largestFirst),
		Days: days.sorted(func(a, b Share) int { return cmp.Compare(a.Name, b.Name) }),
	}, nil
}

type shares map[string]Share

func (s shares) add(share Share) {
	share.Usage = transcript.Sum(s[share.Name].Usage, share.Usage)
	s[share.Name] = share
}

func (s shares) sorted(order func(a, b Share) int) []Share {
	return append([]Share{}, slices.SortedFunc(maps.Values(s), order)...)
}
