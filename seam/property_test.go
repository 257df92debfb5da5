package seam

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/cenkalti/backoff/v4"
	"pgregory.net/rapid"

	"github.com/dsh-gateway/dsh-gateway/internal/core/policy"
	"github.com/dsh-gateway/dsh-gateway/internal/core/store"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/proc"
)

// A machine drives several services on one store and a model side by side.
type machine struct {
	model
	t        *rapid.T
	options  Options
	services []*Service
	db       *store.DB
	sent     int

	// What the runtimes saw, by child.
	mu         sync.Mutex
	heard      map[string][]string
	open       map[string]bool
	finish     map[string]chan struct{}
	violations []string
}

func TestSeamAgreesWithItsModel(t *testing.T) {
	base := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		m := newMachine(t, base)
		t.Repeat(map[string]func(*rapid.T){
			"start": m.start, "send": m.send, "send again": m.send, "agent sends": m.agentSends, "finish": m.finishTurn, "finish again": m.finishTurn,
			"interrupt": m.interrupt, "stop": m.stop, "resume": m.resume, "crash": m.crash, "": m.check,
		})
	})
}

func newMachine(t *rapid.T, base string) *machine {
	m := &machine{t: t, model: model{capacity: 4}, heard: map[string][]string{}, open: map[string]bool{}, finish: map[string]chan struct{}{}}
	dir, err := os.MkdirTemp(base, "")
	m.expect(err, "")
	backend := Backend{Name: "fake", Provider: &fake{capabilities: everything, open: m.opened, closed: m.closed, turn: m.turn}}
	m.options = Options{Home: dir, Env: []string{}, Settings: func() (Settings, error) {
		return Settings{MaxDepth: 99, MaxActiveSubagents: m.capacity, MaxProcesses: 99, Backends: []Backend{backend}}, nil
	}}
	m.services = []*Service{m.newService(), m.newService()}
	m.db, err = store.Open(dir)
	m.expect(err, "")
	t.Cleanup(func() { _ = m.db.Close() })
	return m
}

func (m *machine) newService() *Service {
	service, err := Open(m.options)
	m.expect(err, "")
	m.t.Cleanup(func() { crash(service) })
	return service
}

func childOf(spec Spec) string {
	marker, _ := proc.FindMarker(spec.Env)
	return marker.Child
}

func (m *machine) opened(_ context.Context, spec Spec) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.open[childOf(spec)] {
		m.violations = append(m.violations, "two activations of "+childOf(spec))
	}
	m.open[childOf(spec)] = true
	if len(m.open) > m.capacity {
		m.violations = append(m.violations, "more runtimes than the pool holds")
	}
	return nil
}

func (m *machine) closed(spec Spec) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.open, childOf(spec))
}

var messageWord = regexp.MustCompile(`message-\d+`)

func (m *machine) turn(f fakeTurn) (Outcome, error) {
	id, finish := childOf(f.spec), make(chan struct{})
	hear := func(message Message, words ...string) {
		m.mu.Lock()
		m.heard[id], m.finish[id] = append(m.heard[id], words...), finish
		m.mu.Unlock()
		f.emit(Event{Type: EventMessage, ID: message.ID})
	}
	if notices := strings.Count(f.Text, "has settled"); notices > 0 {
		hear(f.Message, slices.Repeat([]string{noticeWord}, notices)...)
		return f.say("noted")
	}
	hear(f.Message, messageWord.FindString(f.Text))
	if f.spec.Effort == "deaf" {
		f.steers = nil
	}
	for {
		select {
		case steer := <-f.steers:
			hear(steer, messageWord.FindString(steer.Text))
		case <-finish:
			return f.say("done")
		case <-f.ctx.Done():
			return Outcome{StopReason: Aborted}, nil
		}
	}
}

func (m *machine) expect(err error, code Code) {
	m.t.Helper()
	if CodeOf(err) != code || code == "" && err != nil {
		m.t.Fatalf("got %v, want %q", err, code)
	}
}

func (m *machine) pick(label string, test func(*modelChild) bool) *modelChild {
	candidates := m.where(test)
	if len(candidates) == 0 {
		m.t.Skip("no such child")
	}
	return candidates[rapid.IntRange(0, len(candidates)-1).Draw(m.t, label)]
}

func anyChild(*modelChild) bool    { return true }
func isRunning(c *modelChild) bool { return c.running }

// caller returns a running agent or, for nil, a person in either process.
func (m *machine) caller(agent *modelChild) (_ *Caller, owner int) {
	if agent != nil {
		return m.services[agent.owner].as(policy.Caller{Role: policy.Child, ID: agent.id, Workspace: m.options.Home}), agent.owner
	}
	owner = rapid.IntRange(0, len(m.services)-1).Draw(m.t, "process")
	return m.services[owner].Person(m.options.Home), owner
}

// someone returns a running agent, or nil for a person.
func (m *machine) someone() *modelChild {
	if rapid.Bool().Draw(m.t, "agent") && slices.ContainsFunc(m.children, isRunning) {
		return m.pick("which agent", isRunning)
	}
	return nil
}

func (m *machine) nextText() string {
	m.sent++
	return fmt.Sprintf("message-%d", m.sent)
}

func (m *machine) start(t *rapid.T) {
	child := &modelChild{parent: m.someone(), deaf: rapid.Bool().Draw(t, "deaf"), mailbox: []modelMessage{{text: m.nextText()}}}
	caller, owner := m.caller(child.parent)
	request := Request{Provider: "fake", Mode: Continuable, Prompt: child.mailbox[0].text, Effort: map[bool]string{true: "deaf"}[child.deaf]}
	receipt, err := caller.Start(t.Context(), request)
	if !m.wake(child, owner) {
		m.expect(err, CodeActivationLimit)
		return
	}
	m.expect(err, "")
	child.id, m.children = receipt.ID, append(m.children, child)
}

func (m *machine) send(t *rapid.T) {
	m.deliver(nil, m.pick("recipient", anyChild), rapid.Bool().Draw(t, "steer"))
}

func (m *machine) agentSends(*rapid.T) {
	m.deliver(m.pick("sender", isRunning), m.pick("recipient", anyChild), true)
}

func (m *machine) deliver(from, to *modelChild, steer bool) {
	caller, owner := m.caller(from)
	message := modelMessage{text: m.nextText(), steer: steer}
	_, err := caller.Send(m.t.Context(), to.id, Message{Text: message.text}, SendOptions{Steer: steer && from == nil})
	switch isReport := from != nil && from.parent == to; {
	case from != nil && to.parent != from && !isReport:
		m.expect(err, CodeUnauthorized)
	case !isReport && !m.wake(to, owner):
		m.expect(err, CodeActivationLimit)
	default:
		m.expect(err, "")
		to.mailbox = append(to.mailbox, message)
	}
}

func (m *machine) resume(t *rapid.T) {
	child := m.pick("child", anyChild)
	caller, owner := m.caller(nil)
	if err := caller.Resume(t.Context(), child.id); len(child.mailbox) > 0 && !m.wake(child, owner) {
		m.expect(err, CodeActivationLimit)
	} else {
		m.expect(err, "")
	}
}

func (m *machine) finishTurn(*rapid.T) {
	child := m.pick("child", isRunning)
	m.mu.Lock()
	defer m.mu.Unlock()
	close(m.finish[child.id])
	child.running = false
}

// order has someone give an order for some child, and returns that child if it was allowed.
func (m *machine) order(give func(*Caller, context.Context, string) error) *modelChild {
	child, agent := m.pick("child", anyChild), m.someone()
	caller, _ := m.caller(agent)
	err := give(caller, m.t.Context(), child.id)
	if agent != nil && !child.below(agent) {
		m.expect(err, CodeUnauthorized)
		return nil
	}
	m.expect(err, "")
	return child
}

func (m *machine) interrupt(*rapid.T) {
	if child := m.order((*Caller).Interrupt); child != nil {
		child.running = false
		child.hold(true)
	}
}

func (m *machine) stop(*rapid.T) {
	if top := m.order((*Caller).Stop); top != nil {
		for _, child := range m.where(func(c *modelChild) bool { return c.live && (c == top || c.below(top)) }) {
			child.settle()
		}
	}
}

func (m *machine) crash(*rapid.T) {
	_, owner := m.caller(nil)
	crash(m.services[owner])
	m.services[owner] = m.newService()
	for _, child := range m.where(func(c *modelChild) bool { return c.live && c.owner == owner }) {
		child.settle()
	}
}

// check waits until the seam has come to rest where the model has.
func (m *machine) check(t *rapid.T) {
	m.advance()
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	var difference error
	// It polls, because what a child has heard is not in the store.
	err := backoff.Retry(func() error {
		_, err := m.services[0].Person("").List(ScopeChildren) // This buries the dead.
		if err = errors.Join(err, m.db.View(func(tx *store.Tx) error { difference = m.difference(tx); return nil })); err != nil {
			return backoff.Permanent(err)
		}
		return difference
	}, backoff.WithContext(backoff.NewConstantBackOff(2*time.Millisecond), ctx))
	m.mu.Lock()
	defer m.mu.Unlock()
	if err != nil || m.violations != nil {
		t.Fatalf("%v; %v; %v", difference, m.violations, err)
	}
}

func (m *machine) difference(tx *store.Tx) error {
	const format = "phase %q, heard %v, %d waiting, %d starts, %d ends, %d notices to a root"
	m.mu.Lock()
	defer m.mu.Unlock()
	for i, child := range m.children {
		row, counts, rootNotices := tx.Child(child.id), map[EventType]int{}, 0
		for _, stored := range tx.BoundingEvents(child.id) {
			var event Event
			if err := json.Unmarshal([]byte(stored.Body), &event); err != nil {
				return err
			}
			counts[event.Type]++
		}
		for _, notice := range tx.Pending(row.Root) {
			if notice.Sender == child.id {
				rootNotices++
			}
		}
		got := fmt.Sprintf(format, row.Phase, m.heard[child.id], len(tx.Pending(child.id)), counts[EventStart], counts[EventEnd], rootNotices)

		phase, starts, notices := store.Settled, child.settled, 0
		if child.live {
			phase, starts = map[bool]store.Phase{true: store.Running, false: store.Idle}[child.running], starts+1
		}
		if child.parent == nil {
			notices = child.settled
		}
		if want := fmt.Sprintf(format, phase, child.heard, len(child.mailbox), starts, child.settled, notices); got != want {
			return fmt.Errorf("child %d has %s; want %s", i, got, want)
		}
	}
	return nil
}
