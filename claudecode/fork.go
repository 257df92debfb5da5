package claudecode

import (
	"cmp"
	"encoding/json"

	"github.com/google/uuid"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// forkedState is the State of a conversation that began as a fork. No other has one.
var forkedState = json.RawMessage(`{"forked":true}`)

// isFork reports whether the session's file holds another session's system
// prompt, which Claude Code would go on using.
func isFork(spec driver.Spec) bool {
	return spec.Fork != nil || spec.Resume != nil && len(spec.Resume.State) > 0
}

func (o *sdkOptions) forkFrom(source *driver.Conversation) error {
	o.Resume, o.ResumeSessionAt, o.ForkSession, o.SessionID = source.ID, source.Checkpoint, true, uuid.NewString()
	return checkSessionID(source.ID)
}

// usualModel is what a new session would run. Unless one is named, a fork runs its source's.
func usualModel(env []string, user userSettings) string {
	chosen, _ := user["model"].(string)
	return cmp.Or(environ.Get(user.over(env), "ANTHROPIC_MODEL"), chosen, "default")
}

// markEnd reports t as a place to fork from. The caller holds mu.
func (s *session) markEnd(t *turn) {
	if s.spec.Persist && t.lastEntry != "" {
		conversation := s.conversation
		conversation.Checkpoint = t.lastEntry
		t.emit(driver.Event{Type: driver.EventSession, Conversation: &conversation})
	}
}
