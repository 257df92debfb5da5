package codex

import (
	"fmt"
	"strings"
	"time"

	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// rateLimits are the windows of one of the login's limits. Some models have their own.
type rateLimits struct {
	LimitID            string
	Primary, Secondary *usageWindow
}

type usageWindow struct {
	UsedPercent        float64
	WindowDurationMins int64
	ResetsAt           int64
}

// noteLimits also keeps the reset time, which Codex's error gives only as prose.
func (s *session) noteLimits(limits rateLimits) {
	var quota []driver.QuotaWindow
	for i, window := range []*usageWindow{limits.Primary, limits.Secondary} {
		if window == nil {
			continue
		}
		reported := driver.QuotaWindow{Name: window.length([]string{"primary", "secondary"}[i]), UsedPercent: window.UsedPercent}
		if limits.LimitID != "codex" {
			reported.Name = strings.TrimSpace(reported.Name + " " + limits.LimitID)
		}
		if window.ResetsAt > 0 {
			reported.ResetsAt = time.Unix(window.ResetsAt, 0)
		}
		if quota = append(quota, reported); window.UsedPercent >= 100 && reported.ResetsAt.After(s.limitResets) {
			s.limitResets = reported.ResetsAt
		}
	}
	if s.turn != nil && quota != nil {
		s.turn.emit(driver.Event{Type: driver.EventQuota, Quota: quota})
	}
}

func (w usageWindow) length(unknown string) string {
	const hour, day = 60, 24 * 60
	switch minutes := w.WindowDurationMins; {
	case minutes <= 0:
		return unknown
	case minutes%day == 0:
		return fmt.Sprintf("%dd", minutes/day)
	case minutes%hour == 0:
		return fmt.Sprintf("%dh", minutes/hour)
	default:
		return fmt.Sprintf("%dm", minutes)
	}
}
