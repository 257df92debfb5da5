package acp

import (
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/adapter/instructions"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/rules"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// instructions returns all that the model is told before its first message.
func (s *session) instructions(blind bool, restrictions *rules.Set) (string, error) {
	parts := []string{s.spec.Instructions}
	if s.spec.NoInstructionFiles && !blind {
		return "", driver.Errorf(driver.CodeUnsupportedCapability, "this agent cannot be told to leave out the workspace's instruction files; allow them, or choose another provider")
	}
	var kept rules.Kind
	if s.confined != nil {
		kept = rules.Denials
	}
	notices := restrictions.Notices(kept)
	if blind {
		prompt, more := instructions.Load(s.spec, restrictions, instructions.Native{})
		parts, notices = append(parts, prompt), append(notices, more...)
	}
	for _, text := range notices {
		s.notice(text) // The agent has not started, so nothing else holds s.
	}
	if s.capture != nil {
		parts = append(parts, s.capture.Instructions())
	}
	return strings.TrimSpace(strings.Join(parts, "\n\n")), nil
}
