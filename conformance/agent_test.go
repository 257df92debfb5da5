package conformance

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/dsh-gateway/dsh-gateway/seam"
)

// reference is a small agent that declares every capability and passes every
// check. It starts in milliseconds, so each check can be tried on a faulty copy.
type reference struct{}

func (reference) Describe([]string) seam.Description {
	return seam.Description{
		Kind: "reference", Tools: referenceTools, Credentials: []string{"DEEPSEEK_API_KEY"}, GatewayTools: true, AddDirs: true,
		Capabilities: seam.Capabilities{
			OutputSchema: true, DepthLimit: true, ToolFilter: true, Persona: true, Model: true, ModelProvider: true,
			Effort: true, MaxOutputTokens: true, Images: true, Continuable: true, Steer: true, Fork: true, AutoReview: true,
			Permissions: []seam.Permission{seam.ReadOnly, seam.WorkspaceWrite, seam.FullAccess},
		},
	}
}

func (reference) Open(ctx context.Context, spec seam.Spec) (seam.Session, error) {
	s := &session{spec: spec}
	if from := cmp.Or(spec.Resume, spec.Fork); from != nil {
		if err := json.Unmarshal(from.State, &s.history); err != nil {
			return nil, err
		}
	}
	// A process stands for the runtime, so that there is one to crash or to leak.
	var err error
	if s.runtime, err = spec.Launch([]string{"sh", "-c", "echo; exec cat"}); err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = s.Close() })()
	if _, err := s.runtime.Read(make([]byte, 1)); err != nil {
		return nil, err
	}
	var lose context.CancelCauseFunc
	s.alive, lose = context.WithCancelCause(context.Background())
	go func() {
		_, err := io.Copy(io.Discard, s.runtime)
		lose(err)
	}()
	return s, nil
}

type object = map[string]any

type session struct {
	spec    seam.Spec
	runtime io.ReadWriteCloser
	alive   context.Context
	history []object

	mu     sync.Mutex
	steers []seam.Message
}

func (s *session) Close() error { return s.runtime.Close() }

func (s *session) Steer(_ context.Context, message seam.Message) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.steers = append(s.steers, message)
	return nil
}

func (*session) Commands(context.Context) ([]seam.SlashCommand, error) {
	return []seam.SlashCommand{{Name: "again"}}, nil
}

func (s *session) RunCommand(ctx context.Context, message seam.Message, emit func(seam.Event)) (seam.Outcome, error) {
	return s.Turn(ctx, message, emit)
}

func (s *session) takeSteers() (steers []seam.Message) {
	s.mu.Lock()
	defer s.mu.Unlock()
	steers, s.steers = s.steers, nil
	return steers
}

func (s *session) Turn(ctx context.Context, message seam.Message, emit func(seam.Event)) (seam.Outcome, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.alive, cancel)()
	defer s.save(emit)
	s.takeSteers() // The seam has taken back what the last turn left.
	for heard := []seam.Message{message}; ; heard = s.takeSteers() {
		for _, message := range heard {
			s.history = append(s.history, object{"role": "user", "content": content(message)})
			emit(seam.Event{Type: seam.EventMessage, ID: message.ID})
		}
		calls, outcome := s.ask(ctx, emit)
		for _, call := range calls {
			s.history = append(s.history, object{"role": "tool", "tool_call_id": call.ID, "content": content(s.perform(ctx, call, emit))})
		}
		switch {
		case s.alive.Err() != nil:
			return seam.Outcome{}, context.Cause(s.alive)
		case ctx.Err() != nil:
			return seam.Outcome{StopReason: seam.Aborted}, nil
		case len(calls) == 0:
			return outcome, nil
		}
	}
}

func (s *session) save(emit func(seam.Event)) {
	if s.spec.Persist {
		emit(seam.Event{Type: seam.EventSession, Conversation: &seam.Conversation{State: encodeJSON(s.history), Checkpoint: "end"}})
	}
}

func (s *session) system() string {
	system := s.spec.Instructions
	if rules, err := os.ReadFile(filepath.Join(s.spec.Workspace, "AGENTS.md")); err == nil && !s.spec.NoInstructionFiles {
		system += "\n" + string(rules)
	}
	if s.spec.Schema != nil {
		system += fmt.Sprintf("\nAnswer in JSON that matches %s", s.spec.Schema)
	}
	return system
}

func lookUpVariable(env []string, name string) string {
	for _, entry := range slices.Backward(env) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

func encodeJSON(value any) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return data
}
