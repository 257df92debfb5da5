package doctor

import (
	"strings"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/app/display"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// quota returns no check if the provider's runtime has never reported a rate limit. Only a turn makes it do so.
func (d Doctor) quota(provider string, quotas []seam.Quota) []Check {
	status, windows := OK, []string{}
	for _, quota := range quotas {
		if quota.Provider == provider && quota.Profile == d.Profile {
			windows = append(windows, quota.Name+": "+display.Window(quota))
			if quota.UsedPercent >= 100 && quota.ResetsAt.After(time.Now()) {
				status = Warning
			}
		}
	}
	if len(windows) == 0 {
		return nil
	}
	if status == Warning {
		windows = append(windows, "until then, use --wait-for-quota or --fallback")
	}
	return []Check{{"quota", status, strings.Join(windows, "; ")}}
}
