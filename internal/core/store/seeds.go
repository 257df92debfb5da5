package store

// SetSeed stores the turns that a child was forked with.
func (tx *Tx) SetSeed(child, body string) {
	tx.exec("REPLACE INTO seeds (child, body) VALUES (?, ?)", child, body)
}

// Seed returns what SetSeed stored, or "".
func (tx *Tx) Seed(child string) string {
	return scalar[string](tx, "SELECT body FROM seeds WHERE child = ?", child)
}
