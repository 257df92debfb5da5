package codex

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// A legacy is what a thread hands down to its forks, whatever they ask for.
// Codex can add to it, but take nothing away.
type legacy struct {
	Workspace          string `json:"workspace"`
	NoInstructionFiles bool   `json:"noInstructionFiles,omitempty"`
	// Model is as it was asked for: empty for the default.
	Model string `json:"model,omitempty"`
	// Tools and Persona are digests.
	Tools   string `json:"tools"`
	Persona string `json:"persona"`
}

func legacyOf(spec driver.Spec) legacy {
	tools, _ := json.Marshal(dynamicTools(spec.Tools)) // If a schema is not JSON, the thread does not open.
	return legacy{spec.Workspace, spec.NoInstructionFiles, spec.Model, digest(string(tools)), digest(spec.Persona)}
}

func digest(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

// checkFork says why Codex's own fork would not give the thread that spec describes.
func checkFork(spec driver.Spec, modelProvider string) error {
	var source resumeState
	if err := json.Unmarshal(spec.Fork.State, &source); err != nil {
		return fmt.Errorf("the record of the source's thread is damaged: %w", err)
	}
	theirs, ours := source.Legacy, legacyOf(spec)
	switch {
	case theirs.Workspace != ours.Workspace || theirs.NoInstructionFiles != ours.NoInstructionFiles:
		return errors.New("a Codex fork keeps what its source read of the workspace's instruction files")
	case theirs.Persona != ours.Persona && theirs.Persona != digest(""):
		return errors.New("a Codex fork keeps its source's persona")
	case theirs.Tools != ours.Tools:
		return errors.New("a Codex fork keeps its source's tools for working with other agents")
	case ours.Model != theirs.Model && ours.Model != spec.Fork.Model:
		return errors.New("a Codex fork on another model may get only a summary of its source")
	case source.ModelProvider != modelProvider:
		return errors.New("a Codex fork keeps reasoning that only its source's model provider can read")
	}
	return nil
}

// instruct gives a fork its instructions, as Codex does not send the parameter's
// to a model whose conversation has begun.
func (s *session) instruct(ctx context.Context, user userConfig) error {
	text := "These instructions replace the earlier ones.\n\n" + s.instructions(user)
	item := object{"type": "message", "role": "developer", "content": []object{{"type": "input_text", "text": text}}}
	return s.conn.Call(ctx, "thread/inject_items", object{"threadId": s.conversation.ID, "items": []object{item}}, nil)
}

// markEnd reports t as a place to fork from. The caller holds mu.
func (s *session) markEnd(t *turn) {
	if s.spec.Persist && t.ended.isSet() {
		conversation := s.conversation
		conversation.Checkpoint = t.id
		t.emit(driver.Event{Type: driver.EventSession, Conversation: &conversation})
	}
}
