package ledger

import (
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
		spent := transcript.Tokens(usageOf(above))
		for _, below := range tx.Descendants(above.ID) {
			spent += transcript.Tokens(usageOf(below))
		}
		if spent > d.Request.BudgetTokens {
			remedy := "fork it with a new budget"
			if modeOf(above) == task.Workflow {
				remedy = "resume the workflow with a larger budget"
			}
			top, says = above, fmt.Sprintf("The tree of %s has spent %d tokens, past its budget of %d. To go on, %s.", above.ID, spent, d.Request.BudgetTokens, remedy)
		}
	}
	return top, says
}
