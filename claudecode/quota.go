package claudecode

import (
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// A rateLimit is what Claude Code says of a subscription's limits. With an API key it says nothing.
type rateLimit struct {
	Status         string
	ResetsAt       int64
	UnifiedWindows map[string]struct {
		Utilization float64 `json:"utilization"`
		ResetsAt    int64   `json:"resetsAt"`
	} `json:"unifiedWindows"`
}

var windowNames = strings.NewReplacer("five_hour", "5h", "seven_day", "7d", "_", " ")

func (l rateLimit) quota() (windows []driver.QuotaWindow) {
	for _, name := range slices.Sorted(maps.Keys(l.UnifiedWindows)) {
		reported := l.UnifiedWindows[name]
		window := driver.QuotaWindow{Name: windowNames.Replace(name), UsedPercent: math.Round(reported.Utilization*1000) / 10}
		if reported.ResetsAt > 0 {
			window.ResetsAt = time.Unix(reported.ResetsAt, 0)
		}
		windows = append(windows, window)
	}
	return windows
}
