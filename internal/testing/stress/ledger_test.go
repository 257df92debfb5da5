package stress

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// A message is one that a user wrote, and what the model saw of it.
type message struct {
	number   int
	steer    bool
	accepted bool // its sender got a receipt
	// A start that fails leaves no child, though the model may have seen its message.
	failedStarts int

	copies int // the most that one request to the model held
	asked  int // the requests in which it was the newest thing said
}

func (m *message) text() string { return fmt.Sprintf("Message-%d.", m.number) }

var messageText = regexp.MustCompile(`Message-(\d+)\.`)

func numbersIn(text string) (numbers []int) {
	for _, match := range messageText.FindAllStringSubmatch(text, -1) {
		number, _ := strconv.Atoi(match[1]) // It is all digits.
		numbers = append(numbers, number)
	}
	return numbers
}

// A ledger is the users' and the model's account, which owes nothing to the store.
type ledger struct {
	lock     sync.Mutex
	messages []*message
	counts   counts
	// echoes has the story of each echo that the audit has found.
	echoes []string
}

type counts struct {
	Children, Written, Accepted, FailedSends, StalledReaders, CrashedTurns int
	// Cut messages were taken by a turn that crashed before the model saw them.
	Cut int
	// RepeatedSteers reached the model again after a crash.
	RepeatedSteers int
	// Echoes were given again to a runtime that had taken them in. They are counted by their cause.
	Echoes map[string]int
}

func (c *counts) add(more counts) {
	c.Children, c.Written, c.Accepted = c.Children+more.Children, c.Written+more.Written, c.Accepted+more.Accepted
	c.CrashedTurns, c.Cut, c.RepeatedSteers = c.CrashedTurns+more.CrashedTurns, c.Cut+more.Cut, c.RepeatedSteers+more.RepeatedSteers
	for cause, n := range more.Echoes {
		c.Echoes[cause] += n
	}
}

func (l *ledger) with(change func()) {
	l.lock.Lock()
	defer l.lock.Unlock()
	change()
}

func (l *ledger) write(steer bool) (m *message) {
	l.with(func() {
		m = &message{number: len(l.messages), steer: steer}
		l.messages = append(l.messages, m)
	})
	return m
}

func (l *ledger) accept(m *message) { l.with(func() { m.accepted = true }) }
func (l *ledger) retried()          { l.with(func() { l.counts.FailedSends++ }) }
func (l *ledger) stalledOne()       { l.with(func() { l.counts.StalledReaders++ }) }

// saw notes a request, and returns its newest message and whether the model has
// yet to react to that.
func (l *ledger) saw(request *scripted.Request) (newest int, fresh bool) {
	l.lock.Lock()
	defer l.lock.Unlock()
	copies := map[int]int{}
	for _, said := range request.Messages {
		if said.Role != scripted.User {
			fresh = false
			continue
		}
		for _, newest = range numbersIn(said.Text) {
			copies[newest]++
			l.messages[newest].copies, fresh = max(l.messages[newest].copies, copies[newest]), true
		}
	}
	if fresh {
		l.messages[newest].asked++
	}
	return newest, fresh
}

// A delivery is a message's place in a transcript.
type delivery struct {
	child      string
	afterCrash bool         // an earlier turn of the child crashed
	turn       *seam.Result // how its turn ended
	// cutTurns counts those that began and crashed, since the last one that ended otherwise.
	cutTurns int
}

// causeOfEcho returns "" unless a crash accounts for each further copy of the message. The one
// known cause is a steer that a runtime has saved, in a turn that was cut before the gateway knew.
func causeOfEcho(m *message, d delivery) string {
	hasOwnHistory := d.turn.Provider == "codex" || d.turn.Provider == "claude-code"
	if m.steer && hasOwnHistory && m.copies > 1 && m.copies <= 1+d.cutTurns {
		return "steer saved by " + d.turn.Provider
	}
	return ""
}

// audit holds the transcripts and the model's view against what was sent.
func (l *ledger) audit(transcripts map[string][]seam.Event) (c counts, faults []string) {
	l.lock.Lock()
	defer l.lock.Unlock()
	c = l.counts
	c.Children, c.Written, c.Echoes = len(transcripts), len(l.messages), map[string]int{}
	deliveries := map[int][]delivery{}
	for child, events := range transcripts {
		turn, crashed, begun, cutTurns := new(seam.Result), false, 0, 0
		for _, event := range events {
			switch event.Type {
			case seam.EventMessage:
				begun = 1
				for _, number := range numbersIn(event.Text) {
					deliveries[number] = append(deliveries[number], delivery{child, crashed, turn, cutTurns})
				}
			case seam.EventResult:
				*turn, turn = *event.Result, new(seam.Result)
				if event.Result.Failure == seam.FailureCrash {
					crashed, c.CrashedTurns = true, c.CrashedTurns+1
					cutTurns += begun
				} else {
					cutTurns = 0
				}
				begun = 0
			}
		}
	}
	for _, m := range l.messages {
		found := deliveries[m.number]
		complain := func(fault string) {
			for _, d := range found {
				fault += "\n" + d.child + ":" + outline(transcripts[d.child])
			}
			faults = append(faults, fmt.Sprintf("%+v %s", *m, fault))
		}
		if m.accepted {
			c.Accepted++
		}
		cause := ""
		if len(found) == 1 {
			cause = causeOfEcho(m, found[0])
		}
		switch {
		case len(found) > 1:
			complain("is twice in the transcripts")
		case len(found) == 0 && m.accepted:
			complain("is in no transcript")
		case len(found) == 1 && found[0].turn.StopReason == "":
			complain("is in a turn with no result")
		case m.asked > 1 && m.steer && len(found) == 1 && found[0].afterCrash:
			c.RepeatedSteers++
		case cause != "":
			c.Echoes[cause]++
			l.echoes = append(l.echoes, fmt.Sprintf("%+v is an echo (%s):%s", *m, cause, outline(transcripts[found[0].child])))
		case m.asked > 1+m.failedStarts:
			complain("was put to the model twice")
		case m.copies > 1:
			complain("is an echo with no known cause")
		case m.copies > 0 || !m.accepted:
		case found[0].turn.Failure == seam.FailureCrash:
			c.Cut++
		default:
			complain("never reached the model")
		}
	}
	return c, faults
}

// outline tells a child's story, to explain a fault.
func outline(transcript []seam.Event) (text string) {
	for _, event := range transcript {
		switch event.Type {
		case seam.EventMessage:
			text += "\n\t" + event.Text
		case seam.EventResult:
			text += fmt.Sprintf("\n\t%s gave %s %.100s", event.Result.Provider, event.Result.StopReason, event.Result.Diagnostic)
		}
	}
	return text
}

func TestTheAuditFindsEachFault(t *testing.T) {
	const text = "Message-0."
	taken := seam.Event{Type: seam.EventMessage, Text: text}
	done := seam.Event{Type: seam.EventResult, Result: &seam.Result{Outcome: seam.Outcome{StopReason: seam.Completed}}}
	byCodex := seam.Event{Type: seam.EventResult, Result: &seam.Result{Provider: "codex", Outcome: done.Result.Outcome}}
	byClaude := seam.Event{Type: seam.EventResult, Result: &seam.Result{Provider: "claude-code", Outcome: done.Result.Outcome}}
	earlier := seam.Event{Type: seam.EventMessage, Text: "Work."}
	crash := seam.Event{Type: seam.EventResult, Result: &seam.Result{Outcome: seam.Outcome{StopReason: seam.Errored, Failure: seam.FailureCrash}}}
	for _, c := range []struct {
		steer      bool
		transcript []seam.Event
		requests   []string
		want       string
	}{
		{false, []seam.Event{taken, done}, []string{text}, "[]"},
		{false, nil, []string{text}, "is in no transcript"},
		{false, []seam.Event{taken, crash, taken, done}, []string{text}, "is twice in the transcripts"},
		{false, []seam.Event{taken}, []string{text}, "no result"},
		{false, []seam.Event{taken, done}, nil, "never reached the model"},
		{false, []seam.Event{crash, taken, done}, []string{text, text}, "put to the model twice"},
		{true, []seam.Event{taken, done}, []string{text, text}, "put to the model twice"},
		{false, []seam.Event{crash, taken, byClaude}, []string{text + text}, "no known cause"},
		{false, []seam.Event{crash, taken, byCodex}, []string{text, text}, "put to the model twice"},
		{true, []seam.Event{earlier, crash, taken, byCodex}, []string{text + text}, "steer saved by codex:1]} []"},
		{true, []seam.Event{earlier, crash, taken, byClaude}, []string{text + text + text}, "no known cause"},
		{false, []seam.Event{earlier, crash, taken, byClaude}, []string{text + text}, "no known cause"},
		{true, []seam.Event{crash, byClaude, taken, byClaude}, []string{text + text}, "no known cause"},
		{true, []seam.Event{crash, taken, byCodex}, []string{text + text}, "no known cause"},
		{true, []seam.Event{earlier, crash, taken, done}, []string{text + text}, "no known cause"},
		{true, []seam.Event{crash, taken, done}, []string{text, text}, "RepeatedSteers:1 Echoes:map[]} []"},
		{false, []seam.Event{taken, crash}, nil, "Cut:1 RepeatedSteers:0 Echoes:map[]} []"},
	} {
		l := new(ledger)
		l.accept(l.write(c.steer))
		for _, said := range c.requests {
			l.saw(&scripted.Request{Messages: []scripted.Message{{Role: scripted.User, Text: said}}})
		}
		counts, faults := l.audit(map[string][]seam.Event{"child": c.transcript})
		if got := fmt.Sprintf("%+v %v", counts, faults); !strings.Contains(got, c.want) {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}
