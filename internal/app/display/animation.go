package display

import (
	"fmt"
	"time"
)

const frame = 100 * time.Millisecond

var spinner = []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")

// animate calls draw for each frame, until stop is called.
func animate(draw func()) (stop func()) {
	ticker, done := time.NewTicker(frame), make(chan struct{})
	go func() {
		for {
			select {
			case <-ticker.C:
				draw()
			case <-done:
				return
			}
		}
	}()
	return func() { ticker.Stop(); close(done) }
}

// clockFace starts the line of work that began at this time.
func clockFace(began time.Time) string {
	elapsed := max(time.Since(began), 0)
	return fmt.Sprintf("%c %s ", spinner[int(elapsed/frame)%len(spinner)], elapsed.Truncate(time.Second))
}
