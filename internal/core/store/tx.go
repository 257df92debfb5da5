package store

import "database/sql"

// A Tx is a transaction. Its methods return no errors: after the first one they
// do nothing and return zero values, and the transaction fails with that error.
type Tx struct {
	conn    *connection
	err     error
	touched []string // the topics to wake after a commit
}

func (tx *Tx) prepare(statement string) (prepared *sql.Stmt) {
	if tx.err == nil {
		prepared, tx.err = tx.conn.prepare(statement)
	}
	return prepared
}

// exec returns the row id of an insertion.
func (tx *Tx) exec(statement string, args ...any) (id int64) {
	prepared := tx.prepare(statement)
	if tx.err != nil {
		return 0
	}
	var result sql.Result
	if result, tx.err = prepared.Exec(args...); tx.err == nil {
		id, tx.err = result.LastInsertId()
	}
	return id
}

func (tx *Tx) touch(topics ...string) {
	if tx.touched == nil {
		tx.touched = []string{Anything}
	}
	tx.touched = append(tx.touched, topics...)
}

// query scans each row into the fields that fields lists for a new T.
func query[T any](tx *Tx, fields func(*T) []any, statement string, args ...any) []*T {
	prepared := tx.prepare(statement)
	if tx.err != nil {
		return nil
	}
	rows, err := prepared.Query(args...)
	tx.err = err
	if err != nil {
		return nil
	}
	defer func() { _ = rows.Close() }()
	var found []*T
	for rows.Next() {
		row := new(T)
		if tx.err = rows.Scan(fields(row)...); tx.err != nil {
			return nil
		}
		found = append(found, row)
	}
	tx.err = rows.Err()
	return found
}

func first[T any](rows []*T) *T {
	if len(rows) == 0 {
		return nil
	}
	return rows[0]
}

// scalar returns the one value that statement selects, or zero if it selects none.
func scalar[T any](tx *Tx, statement string, args ...any) (value T) {
	if row := first(query(tx, func(v *T) []any { return []any{v} }, statement, args...)); row != nil {
		return *row
	}
	return value
}
