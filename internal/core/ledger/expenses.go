package ledger

import (
	"cmp"
	"encoding/json"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/core/store"
	"github.com/dsh-gateway/dsh-gateway/internal/core/text"
	"github.com/dsh-gateway/dsh-gateway/internal/core/transcript"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// An expense is what one model used at one time.
type expense struct {
	provider, model string
	at              time.Time
	usage           driver.Usage
}

// expenseGrain is how exactly the time of a deleted tree's expenses is kept. In every time
// zone, a day starts on a quarter of an hour.
const expenseGrain = 15 * time.Minute

// expensesOf reads a child's expenses from its transcript.
func expensesOf(tx *store.Tx, child, provider string) (expenses []expense) {
	model := ""
	for _, stored := range tx.UsageEvents(child) {
		if event := decodeEvent(stored); event.Conversation != nil {
			model = event.Conversation.Model
		} else if event.Usage != nil {
			expenses = append(expenses, expense{cmp.Or(event.From, provider), model, event.Time, *event.Usage})
		}
	}
	return expenses
}

// keepExpenses saves what a tree has spent from the deletion of its transcripts.
func keepExpenses(tx *store.Tx, tree []*store.Child) {
	sums := map[store.Expense]driver.Usage{}
	for _, child := range tree {
		for _, e := range expensesOf(tx, child.ID, child.Provider) {
			row := store.Expense{
				RootDir: tree[0].RootDir, Workspace: tree[0].Workspace, Provider: e.provider, Model: e.model, AtMs: e.at.Truncate(expenseGrain).UnixMilli(),
			}
			sums[row] = transcript.Sum(sums[row], e.usage)
		}
	}
	for row, usage := range sums {
		row.Usage = text.JSON(usage)
		tx.AddExpense(&row)
	}
}

// deletedExpenses returns what keepExpenses has saved. That says where a tree was and not
// whose, so only a scope of directories has any.
func (v View) deletedExpenses(scope Scope) (expenses []expense, err error) {
	if !v.caller.SeesAll() || !scope.ofDirectories() {
		return nil, nil
	}
	err = v.ledger.db.View(func(tx *store.Tx) error {
		for _, row := range tx.Expenses(v.area(scope)) {
			e := expense{provider: row.Provider, model: row.Model, at: time.UnixMilli(row.AtMs)}
			if json.Unmarshal([]byte(row.Usage), &e.usage) == nil { // A damaged one is unknown.
				expenses = append(expenses, e)
			}
		}
		return nil
	})
	return expenses, err
}
