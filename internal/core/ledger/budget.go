package ledger

import (
	"cmp"
	"encoding/json"
	"fmt"

	"github.com/dsh-gateway/dsh-gateway/internal/core/store"
	"github.com/dsh-gateway/dsh-gateway/internal/core/task"
	"github.com/dsh-gateway/dsh-gateway/internal/core/text"
	"github.com/dsh-gateway/dsh-gateway/internal/core/transcript"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// usageOf returns all that a child has spent. A damaged total is unknown.
func usageOf(child *store.Child) (total driver.Usage) {
	if json.Unmarshal([]byte(child.Usage), &total) != nil {
		return driver.Usage{}
	}
	return total
}

// charge adds what the events spent to the child's total, and stops the tree if
// that is now over its budget.
func charge(tx *store.Tx, id string, events []driver.Event) {
	var spent driver.Usage
	for _, event := range events {
		if event.Usage != nil {
			spent = transcript.Sum(spent, *event.Usage)
		}
	}
	if spent == (driver.Usage{}) {
		return
	}
	child := tx.Child(id)
	if child == nil {
		return
	}
	child.Usage = text.JSON(transcript.Sum(usageOf(child), spent))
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
		if spent := spentByTree(tx, above); spent > d.Request.BudgetTokens {
			remedy := "fork it with a new budget"
			if modeOf(above) == task.Workflow {
				remedy = "resume the workflow with a larger budget"
			}
			top, says = above, fmt.Sprintf("The tree of %s has spent %d tokens, past its budget of %d. To go on, %s.", above.ID, spent, d.Request.BudgetTokens, remedy)
		}
	}
	return top, says
}

func spentByTree(tx *store.Tx, top *store.Child) int64 {
	spent := transcript.Tokens(usageOf(top))
	for _, below := range tx.Descendants(top.ID) {
		spent += transcript.Tokens(usageOf(below))
	}
	return spent
}

// BudgetLeft returns how many tokens the tightest budget over the child still allows: at
// least one, or zero if there is no budget.
func (j *Journal) BudgetLeft() (left int64, err error) {
	err = j.read(func(tx *store.Tx, child *store.Child) {
		for above := child; above != nil; above = tx.Child(above.Parent) {
			if d, _ := descriptorOf(above); d.Request.BudgetTokens > 0 {
				here := max(1, d.Request.BudgetTokens-spentByTree(tx, above))
				left = min(cmp.Or(left, here), here)
			}
		}
	})
	return left, err
}
