package store

// A Question is what a running turn is asking a person.
type Question struct {
	ID      string
	Child   string
	Body    string
	Verdict string // empty until someone has answered
}

func (tx *Tx) questions(clauses string, args ...any) []*Question {
	return query(tx, func(q *Question) []any { return []any{&q.ID, &q.Child, &q.Body, &q.Verdict} },
		"SELECT id, child, body, verdict FROM questions "+clauses, args...)
}

// SaveQuestion adds a question, or writes its verdict.
func (tx *Tx) SaveQuestion(q *Question) {
	tx.exec("REPLACE INTO questions (id, child, body, verdict) VALUES (?, ?, ?, ?)", q.ID, q.Child, q.Body, q.Verdict)
	tx.touch(q.Child)
}

// Question returns the question with this id, or nil.
func (tx *Tx) Question(id string) *Question { return first(tx.questions("WHERE id = ?", id)) }

// OpenQuestions returns those with no verdict, oldest first: one child's, or with "" all.
func (tx *Tx) OpenQuestions(child string) []*Question {
	return tx.questions("WHERE verdict = '' AND ?1 IN ('', child) ORDER BY rowid", child)
}

// DropQuestion removes a question.
func (tx *Tx) DropQuestion(id string) { tx.exec("DELETE FROM questions WHERE id = ?", id) }

// DropQuestions removes all of a child's questions.
func (tx *Tx) DropQuestions(child string) { tx.exec("DELETE FROM questions WHERE child = ?", child) }
