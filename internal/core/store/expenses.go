package store

// An Expense is some of what a deleted tree spent.
type Expense struct {
	RootDir, Workspace string // those of the top of the tree
	Provider, Model    string
	AtMs               int64
	Usage              string
}

const expenseColumns = "root_dir, workspace, provider, model, at_ms, usage"

func (e *Expense) fields() []any {
	return []any{&e.RootDir, &e.Workspace, &e.Provider, &e.Model, &e.AtMs, &e.Usage}
}

// AddExpense stores an expense for good.
func (tx *Tx) AddExpense(e *Expense) {
	tx.exec("INSERT INTO expenses ("+expenseColumns+") VALUES "+placeholders(e.fields()), e.fields()...)
}

// Expenses returns those of the trees that were started or worked in an area.
func (tx *Tx) Expenses(a Area) []*Expense {
	return query(tx, (*Expense).fields, "SELECT "+expenseColumns+" FROM expenses WHERE "+a.holds("root_dir")+" OR "+a.holds("workspace"), a.parameter())
}
