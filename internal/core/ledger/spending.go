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

// Spending is what children have spent: in all, and split in four ways.
type Spending struct {
	Total     driver.Usage `json:"total"`
	Providers []Share      `json:"providers"`
	// Models are those that the children's conversations ran on. One that a runtime
	// did not name is "unknown".
	Models []Share `json:"models"`
	// Trees are named by the id of their top child.
	Trees []Share `json:"trees"`
	// Deleted is the part of Total whose trees are gone, and so are not in Trees.
	Deleted driver.Usage `json:"deleted,omitzero"`
	// Days are named as in 2006-01-02, in local time.
	Days []Share `json:"days"`
	// Quota is the same for every scope and time.
	Quota []Quota `json:"quota,omitempty"`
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
	// First, so that a tree that is deleted meanwhile does not count twice.
	deleted, err := v.deletedExpenses(scope)
	if err != nil {
		return Spending{}, err
	}
	children, err := v.List(scope)
	if err != nil {
		return Spending{}, err
	}
	var sum Spending
	providers, models, trees, days := shares{}, shares{}, shares{}, shares{}
	count := func(expenses []expense) (counted driver.Usage) {
		for _, e := range expenses {
			if !e.at.Before(since) {
				counted = transcript.Sum(counted, e.usage)
				providers.add(Share{Name: e.provider, Usage: e.usage})
				models.add(Share{Name: cmp.Or(e.model, "unknown"), Usage: e.usage})
				days.add(Share{Name: e.at.Local().Format(time.DateOnly), Usage: e.usage})
			}
		}
		sum.Total = transcript.Sum(sum.Total, counted)
		return counted
	}
	sum.Deleted = count(deleted)
	tops := map[string]Child{}
	for _, child := range children { // Parents come first.
		top, below := tops[child.Parent]
		if !below {
			top = child
		}
		if tops[child.ID] = top; child.Usage == (driver.Usage{}) || child.State == Settled && child.Updated.Before(since) {
			continue
		}
		var expenses []expense
		if err := v.ledger.db.View(func(tx *store.Tx) error { expenses = expensesOf(tx, child.ID, child.Provider); return nil }); err != nil {
			return Spending{}, err
		}
		if spent := count(expenses); spent != (driver.Usage{}) {
			trees.add(Share{Name: top.ID, Label: top.Label, Usage: spent})
		}
	}
	sum.Providers, sum.Models, sum.Trees = providers.sorted(largestFirst), models.sorted(largestFirst), trees.sorted(largestFirst)
	sum.Days = days.sorted(func(a, b Share) int { return cmp.Compare(a.Name, b.Name) })
	sum.Quota, err = v.ledger.quotas()
	return sum, err
}

func largestFirst(a, b Share) int {
	return cmp.Or(cmp.Compare(transcript.Tokens(b.Usage), transcript.Tokens(a.Usage)), cmp.Compare(a.Name, b.Name))
}

type shares map[string]Share

func (s shares) add(share Share) {
	share.Usage = transcript.Sum(s[share.Name].Usage, share.Usage)
	s[share.Name] = share
}

func (s shares) sorted(order func(a, b Share) int) []Share {
	return append([]Share{}, slices.SortedFunc(maps.Values(s), order)...)
}
