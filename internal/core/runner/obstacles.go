package runner

import (
	"github.com/dsh-gateway/dsh-gateway/internal/core/obstacle"
	"github.com/dsh-gateway/dsh-gateway/internal/core/transcript"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// noteObstaclesLocked keeps, for the result, the limits that a command's output shows
// it to have met. With notify, each new one is also a notice.
func (t *turn) noteObstaclesLocked(output string, failed, notify bool) {
	for _, found := range t.limits.Find(t.secrets.Replace(output), failed) {
		if grown := obstacle.Add(t.obstacles, found); len(grown) > len(t.obstacles) {
			t.obstacles = grown
			if notify {
				t.noteLocked(driver.Event{Type: driver.EventNotice, From: transcript.FromGateway, Text: found.Message})
			}
		}
	}
}
