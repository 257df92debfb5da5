package ledger

import (
	"encoding/json"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/core/store"
	"github.com/dsh-gateway/dsh-gateway/internal/core/text"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// A Quota is what a provider's runtime last said of one window of its rate limit. Other
// programs may have used more of it since.
type Quota struct {
	Provider string `json:"provider"`
	// Profile is the one that the child ran under, as it may choose another login.
	Profile string `json:"profile,omitempty"`
	driver.QuotaWindow
	Seen time.Time `json:"seen"`
}

// SaveQuota keeps what the child's runtime has reported. It is no part of the transcript,
// as it belongs to the login and outlasts the child.
func (j *Journal) SaveQuota(profile string, windows []driver.QuotaWindow) {
	_ = j.write(func(tx *store.Tx, child *store.Child) { // It tells the activation.
		for _, window := range windows {
			quota := Quota{Provider: child.Provider, Profile: profile, QuotaWindow: window, Seen: time.Now().UTC()}
			tx.SaveQuota(profile, child.Provider, window.Name, text.JSON(quota))
		}
	})
}

func (l *Ledger) quotas() (quotas []Quota, err error) {
	err = l.db.View(func(tx *store.Tx) error {
		for _, body := range tx.Quotas() {
			// The next report replaces a damaged one.
			if quota := (Quota{}); json.Unmarshal([]byte(*body), &quota) == nil {
				quotas = append(quotas, quota)
			}
		}
		return nil
	})
	return quotas, err
}
