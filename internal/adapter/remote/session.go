package remote

import (
	"cmp"
	"context"
	"encoding/json"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/dsh-gateway/dsh-gateway/internal/adapter/remote/protocol"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// A state is what a resume needs.
type state struct {
	Project string `json:"project"`
	Copy    string `json:"copy"`
	Tree    string `json:"tree,omitempty"`
}

// A session is one far child.
type session struct {
	spec  driver.Spec
	link  *link
	copy  *farCopy
	paths paths

	// These are for the goroutine of a turn.
	notices []string        // for the next one
	heard   map[string]bool // the far notices, which each activation there repeats
	cursor  int64           // how many items have been taken

	current atomic.Pointer[string] // the id of the last turn

	mu           sync.Mutex
	state        state
	conversation driver.Conversation
}

// Open implements [driver.Provider]. The far runtime starts with the first turn.
func (p *Provider) Open(ctx context.Context, spec driver.Spec) (_ driver.Session, err error) {
	s := &session{spec: spec, heard: map[string]bool{}}
	if s.copy, err = newFarCopy(ctx, spec, p.options.SendFiles); err != nil {
		return nil, err
	}
	if spec.Resume == nil {
		s.notices = s.copy.notices()
	} else if s.conversation = *spec.Resume; json.Unmarshal(spec.Resume.State, &s.state) != nil {
		return nil, driver.Errorf(driver.CodeNotResumable, "its record does not name a far copy; fork it")
	}
	defer s.copy.recordAhead(ctx)()
	if s.link, err = p.connect(ctx, spec, s.open); err != nil {
		return nil, err
	}
	s.copy.link = s.link
	return s, nil
}

func (s *session) open(ctx context.Context, l *link) error {
	source := s.copy.source
	subdir, err := filepath.Rel(source.Top, s.spec.Workspace)
	if err != nil {
		return err
	}
	if s.spec.Resume == nil {
		s.state = state{Project: s.copy.project, Copy: newID()}
	}
	s.paths.near, s.paths.home = source.Top, s.copy.home
	var opened protocol.Opened
	err = l.call(ctx, protocol.MethodOpen, protocol.Open{
		Project: s.state.Project, Copy: s.state.Copy, Name: filepath.Base(s.copy.home), Subdir: subdir,
		Format: string(source.Format), Shallow: source.Traits.Shallow, Excludes: source.Traits.Excludes,
		Resume: s.spec.Resume != nil, Keep: s.spec.Persist, Terms: s.terms(),
	}, &opened)
	if s.paths.far, s.copy.stored = opened.Top, opened.Has; !opened.Empty {
		s.copy.agreed = s.state.Tree
	}
	return err
}

func (s *session) terms() protocol.Terms {
	spec := s.spec
	terms := protocol.Terms{
		Permission: spec.Permission, Network: spec.Network, Filter: spec.Filter, UserServers: spec.UserServers,
		Instructions: spec.Instructions, Aliases: []string{s.paths.near, s.paths.home}, NoInstructionFiles: spec.NoInstructionFiles, Schema: spec.Schema,
		Model: spec.Model, ModelProvider: spec.ModelProvider, Effort: spec.Effort, MaxOutputTokens: spec.MaxOutputTokens, AutoReview: spec.AutoReview,
		Setup: spec.Terms.Setup, BudgetTokens: spec.Terms.BudgetTokens, TimeoutMs: spec.Terms.Timeout.Milliseconds(), MayAsk: spec.Terms.MayAsk,
	}
	for _, tool := range spec.Tools {
		terms.Tools = append(terms.Tools, protocol.Tool{Name: tool.Name, Description: tool.Description, InputSchema: tool.InputSchema, ReadOnly: tool.ReadOnly})
	}
	return terms
}

// report emits what a later session needs to go on from here. far, unless nil, is the far conversation.
func (s *session) report(emit func(driver.Event), far *driver.Conversation) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if far != nil {
		s.conversation = driver.Conversation{ID: far.ID, Model: far.Model, Effort: far.Effort, Machine: s.link.welcome.Machine}
		s.conversation.Runtime = cmp.Or(far.Runtime, s.link.welcome.Provider.Kind) + " on " + s.link.welcome.Machine
	}
	s.state.Tree = s.copy.tree()
	conversation := s.conversation
	conversation.State, _ = json.Marshal(s.state) // It has only strings.
	emit(driver.Event{Type: driver.EventSession, Conversation: &conversation})
}

// Steer implements [driver.Steerer].
func (s *session) Steer(ctx context.Context, message driver.Message) error {
	message.Text = s.paths.toFar(message.Text)
	return s.link.call(ctx, protocol.MethodSteer, protocol.Turn{ID: *s.current.Load(), Message: message}, nil)
}

// Close implements [driver.Session].
func (s *session) Close() error {
	s.link.close()
	return nil
}
