package cli

import (
	"bufio"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/dsh-gateway/dsh-gateway/internal/app/display"
	"github.com/dsh-gateway/dsh-gateway/internal/core/policy"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// A questioner lets a person at the terminal answer a run's questions there, one at a time.
type questioner struct {
	me     *seam.Caller
	quiet  bool
	listen sync.Once

	mu   sync.Mutex
	open []seam.Event // the first is the one that a typed answer is for
}

// add takes each of the run's events.
func (q *questioner) add(event seam.Event) {
	if event.Type == seam.EventQuestion && q.quiet { // The run waits for this, so it is said even so.
		warnf("%s", display.Question(event))
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	asking := q.askingLocked()
	switch event.Type {
	case seam.EventQuestion:
		q.open = append(q.open, event)
	case seam.EventApproval, seam.EventResult:
		q.open = slices.DeleteFunc(q.open, func(question seam.Event) bool { return question.ID == event.ID || event.Result != nil })
	}
	if now := q.askingLocked(); now != "" && now != asking && display.IsTerminal(os.Stdin) && policy.MayApprove(enclosingAgent()) == nil {
		warnf("Type y or n to answer %.70q.", q.open[0].Approval.Action)
		q.listen.Do(func() { go q.read() })
	}
}

func (q *questioner) askingLocked() string {
	if len(q.open) == 0 {
		return ""
	}
	return q.open[0].ID
}

func (q *questioner) read() {
	answers := map[string]bool{"y": true, "yes": true, "n": false, "no": false}
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		q.mu.Lock()
		id := q.askingLocked()
		q.mu.Unlock()
		if yes, understood := answers[strings.ToLower(strings.TrimSpace(lines.Text()))]; understood {
			_, _ = q.me.Decide(id, yes) // It may have been decided elsewhere.
		}
	}
}
