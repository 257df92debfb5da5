package display

import (
	"fmt"
	"io"
	"time"

	"github.com/dsh-gateway/dsh-gateway/seam"
)

// Quota writes a table of rate limits below an empty line, or nothing if none is known.
func Quota(w io.Writer, quotas []seam.Quota) error {
	if len(quotas) == 0 {
		return nil
	}
	rows := [][]string{{"", "", ""}, {"QUOTA", "WINDOW", ""}}
	for _, quota := range quotas {
		name := quota.Provider
		if quota.Profile != "" {
			name += " (" + quota.Profile + ")"
		}
		rows = append(rows, []string{Line(name), Line(quota.Name), Window(quota)})
	}
	return Table(w, rows)
}

// Window says how much of a rate limit was used, and how far that still holds.
func Window(quota seam.Quota) string {
	const layout = "2006-01-02 15:04"
	said := fmt.Sprintf("%.4g%% used at %s", quota.UsedPercent, quota.Seen.Local().Format(layout))
	switch {
	case quota.ResetsAt.IsZero():
		return said
	case quota.ResetsAt.Before(time.Now()):
		return said + ", and reset since"
	}
	return said + ", resets at " + quota.ResetsAt.Local().Format(layout)
}
