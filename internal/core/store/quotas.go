package store

// SaveQuota replaces what is known of one window of a provider's rate limit.
func (tx *Tx) SaveQuota(profile, provider, name, body string) {
	tx.exec("REPLACE INTO quotas (profile, provider, name, body) VALUES (?, ?, ?, ?)", profile, provider, name, body)
}

// Quotas returns the bodies that SaveQuota has stored.
func (tx *Tx) Quotas() []*string {
	return query(tx, func(body *string) []any { return []any{body} }, "SELECT body FROM quotas ORDER BY profile, provider, name")
}
