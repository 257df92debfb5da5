package sdkrpc

import (
	"encoding/json"
	"slices"
	"strconv"

	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// forkParams tells the plugin what to take from the source, if there is one.
func (s *pinnedSession) forkParams() object {
	source := s.spec.Fork
	if source == nil {
		return nil
	}
	return object{
		"sessionId": source.ID, "through": json.Number(source.Checkpoint), "instructionFiles": !s.spec.NoInstructionFiles,
		// A session that is not saved has a store of pictures of its own.
		"images": s.spec.Persist && slices.Contains(s.model.InputModalities, "image"),
	}
}

// markEnd reports t as a place to fork from. The plugin has saved it by now.
func (s *pinnedSession) markEnd(t *turn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.spec.Persist && t.outcome != nil {
		conversation := s.conversation
		conversation.Checkpoint = strconv.FormatInt(t.lastSeq, 10)
		t.emit(driver.Event{Type: driver.EventSession, Conversation: &conversation})
	}
}
