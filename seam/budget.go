package seam

import (
	"encoding/json"
	"fmt"

	"github.com/dsh-gateway/dsh-gateway/internal/core/store"
)

// usageOf returns all that a child has spent. A damaged total is unknown.
func usageOf(child *store.Child) (total Usage) {
	if json.Unmarshal([]byte(child.Usage), &total) != nil {
		return Usage{}
	}
	return total
}

// charge adds what the events spent to the child's total, and stops the tree if
// that is now over its budget.
func charge(tx *store.Tx, id string, events []Event) {
	var spent Usage
	for _, event := range events {
		if event.Usage != nil {
			spent = spent.plus(*event.Usage)
		}
	}
	if spent == (Usage{}) {
		return
	}
	child := tx.Child(id)
	if child == nil {
		return
	}
	child.Usage = encode(usageOf(child).plus(spent))
	tx.Save(child)
	if top, _ := overspent(tx, child); top != nil {
		stop(tx, top)
	}
}

// overspent returns the highest child, at or above this one, whose tree has spent
// more than its budget, and a sentence that says so.
func overspent(tx *store.Tx, child *store.Child) (top *store.Child, says string) {
	for above := child; above != nil; above = tx.Child(above.Parent) {
		d, _ := descriptorOf(above)
		if d.Request.BudgetTokens == 0 {
			continue
		}
		spent := usageOf(above).tokens()
		for _, below := range tx.Descendants(above.ID) {
			spent += usageOf(below).tokens()
		}
		if spent > d.Request.BudgetTokens {
			top, says = above, fmt.Sprintf("The tree of %s has spent %d tokens, past its budget of %d. To go on, fork it with a new budget.", above.ID, spent, d.Request.BudgetTokens)
		}
	}
	return top, says
}

func (u Usage) tokens() int64 {
	return *sumKnown(sumKnown(new(int64(0)), u.InputTokens), u.OutputTokens)
}

// countable refuses a provider that could spend unseen in a tree with a budget.
func (p *plan) countable() error {
	if gap := p.description.Caveats[CaveatUsage]; gap != "" && p.Budgeted {
		return Errorf(CodeUnsupportedCapability, "provider %q cannot keep to a token budget (%s); choose another provider, or drop the budget", p.Request.Provider, gap)
	}
	return nil
}
