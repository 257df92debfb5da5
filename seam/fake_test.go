package seam

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/core/policy"
	"github.com/dsh-gateway/dsh-gateway/internal/core/store"
	"github.com/dsh-gateway/dsh-gateway/internal/core/task"
)

var everything = Capabilities{
	OutputSchema: true, DepthLimit: true, ToolFilter: true, Persona: true, Model: true, ModelProvider: true, Effort: true,
	MaxOutputTokens: true, Images: true, Continuable: true, Steer: true, Fork: true, AutoReview: true, Permissions: []Permission{ReadOnly, WorkspaceWrite, FullAccess},
}

// A fakeTurn is what a fake provider does with one message.
type fakeTurn struct {
	Message
	ctx    context.Context
	spec   Spec
	emit   func(Event)
	steers <-chan Message
}

func (f fakeTurn) accept() { f.emit(Event{Type: EventMessage, ID: f.ID}) }

func (f fakeTurn) say(text string) (Outcome, error) {
	f.emit(Event{Type: EventText, ID: task.NewID(), Text: text})
	return Outcome{StopReason: Completed}, nil
}

func (f fakeTurn) hang() (Outcome, error) {
	f.accept()
	<-f.ctx.Done()
	return Outcome{StopReason: Aborted}, nil
}

// A fake is an in-memory provider.
type fake struct {
	kind         string // defaults to "fake"
	inProcess    bool
	oneDirectory bool
	userServers  bool
	capabilities Capabilities
	caveats      map[Caveat]string
	open         func(context.Context, Spec) error // may be nil
	closed       func(Spec)                        // may be nil
	turn         func(fakeTurn) (Outcome, error)
}

func (f *fake) Describe([]string) Description {
	return Description{
		Kind: cmp.Or(f.kind, "fake"), InProcess: f.inProcess, Caveats: f.caveats, Capabilities: f.capabilities, Credentials: []string{"FAKE_*"},
		AddDirs: !f.oneDirectory, UserServers: f.userServers,
		Tools: map[string]ToolGroup{"sh": GroupShell, "cat": GroupRead, "grep": GroupRead, "todo": ""},
	}
}

func (f *fake) Open(ctx context.Context, spec Spec) (Session, error) {
	if f.open != nil {
		if err := f.open(ctx, spec); err != nil {
			return nil, err
		}
	}
	return &fakeSession{fake: f, spec: spec, steers: make(chan Message, 100)}, nil
}

type fakeSession struct {
	*fake
	spec   Spec
	steers chan Message
}

func (s *fakeSession) Turn(ctx context.Context, message Message, emit func(Event)) (Outcome, error) {
	for len(s.steers) > 0 {
		<-s.steers
	}
	emit(Event{Type: EventSession, Conversation: &Conversation{ID: "conversation", Model: "resolved"}})
	return s.turn(fakeTurn{Message: message, ctx: ctx, spec: s.spec, emit: emit, steers: s.steers})
}

func (s *fakeSession) Steer(_ context.Context, message Message) error {
	s.steers <- message
	return nil
}

func (s *fakeSession) Close() error {
	if s.closed != nil {
		s.closed(s.spec)
	}
	return nil
}

// obedient hangs on a message that ends in "hang", and repeats any other.
func obedient(f fakeTurn) (Outcome, error) {
	if strings.HasSuffix(f.Text, "hang") {
		return f.hang()
	}
	return f.say(f.Text)
}

// A rig is a service with one fake provider, named "fake".
type rig struct {
	*Caller
	t         *testing.T
	workspace string
	db        *store.DB // a way into the store that goes round the ledger
	fake      *fake
	options   Options
	settings  Settings
}

func newRig(t *testing.T, turn func(fakeTurn) (Outcome, error)) *rig {
	t.Helper()
	r := &rig{t: t, workspace: t.TempDir(), fake: &fake{capabilities: everything, turn: turn}, settings: DefaultSettings()}
	r.settings.MaxDepth, r.settings.Backends = 3, []Backend{{Name: "fake", Provider: r.fake}}
	r.options = Options{
		Home: filepath.Join(t.TempDir(), "home"), Env: []string{"PATH=/usr/bin:/bin", "FAKE_KEY=own-secret", "OTHER_KEY=foreign-secret"},
		Settings: func() (Settings, error) { return r.settings, nil },
	}
	r.moveTo(r.options.Home)
	return r
}

// moveTo has the rig use the store in home.
func (r *rig) moveTo(home string) {
	r.options.Home = home
	r.Caller = r.anotherService().Person(r.workspace)
	db, err := store.Open(home)
	r.must(err)
	r.t.Cleanup(func() { _ = db.Close() })
	r.db, r.workspace = db, r.Workspace()
}

// anotherService stands for another process on the same store.
func (r *rig) anotherService() *Service {
	r.t.Helper()
	service, err := Open(r.options)
	r.must(err)
	r.t.Cleanup(func() { _ = service.Close() })
	return service
}

// crash ends a service without letting it write another word.
func crash(s *Service) {
	_ = s.desk.Ledger.Close()
	_ = s.Close()
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) run(request Request) Result {
	r.t.Helper()
	result, err := r.Run(r.t.Context(), withDefaults(request))
	r.must(err)
	return result
}

func withDefaults(request Request) Request {
	if request.Provider == "" {
		request.Provider = "fake"
	}
	if request.Prompt == "" {
		request.Prompt = "hang"
	}
	return request
}

func (r *rig) start(by *Caller, request Request) string {
	r.t.Helper()
	receipt, err := by.Start(r.t.Context(), withDefaults(request))
	r.must(err)
	return receipt.ID
}

func (r *rig) send(id, text string, options SendOptions) Receipt {
	r.t.Helper()
	receipt, err := r.Send(r.t.Context(), id, Message{Text: text}, options)
	r.must(err)
	return receipt
}

func (r *rig) result(id string) Result {
	r.t.Helper()
	waited, err := r.Wait(r.t.Context(), []string{id}, WaitOptions{})
	r.must(err)
	return waited.Results[0]
}

func (r *rig) get(id string) Detail {
	r.t.Helper()
	detail, err := r.Get(id)
	r.must(err)
	return detail
}

// as returns the caller that a child's tools are bound to.
func (r *rig) as(id string) *Caller {
	return r.service.as(policy.Caller{Role: policy.Child, ID: id, Workspace: r.Workspace()})
}

// heard returns the messages in a child's transcript.
func (r *rig) heard(id string) (texts []string) {
	r.t.Helper()
	for event, err := range r.Events(r.t.Context(), id, 0, false) {
		r.must(err)
		if event.Type == EventMessage {
			texts = append(texts, event.Text)
		}
	}
	return texts
}

// until waits for a child's record to pass the test.
func (r *rig) until(id string, test func(*store.Tx, *store.Child) bool) {
	r.t.Helper()
	changed, stop := r.db.Watch(id)
	defer stop()
	for done := false; ; <-changed {
		r.must(r.db.View(func(tx *store.Tx) error { child := tx.Child(id); done = child != nil && test(tx, child); return nil }))
		if done {
			return
		}
	}
}

// refused fails the test unless err has this code and says this.
func refused(t *testing.T, err error, code Code, says string) {
	t.Helper()
	if refusal, ok := errors.AsType[*Error](err); !ok || refusal.Code != code || !strings.Contains(refusal.Message, says) {
		t.Errorf("got %v, want %s with %q", err, code, says)
	}
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

func asJSON(value any) string {
	data, _ := json.Marshal(value) // The tests pass only what can be encoded.
	return string(data)
}
