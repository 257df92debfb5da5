package acp

import (
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/adapter/instructions"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// instructions returns all that the model is told before its first message.
func (s *session) instructions(blind bool) (string, error) {
	parts := []string{s.spec.Instructions}
	switch {
	case s.spec.NoInstructionFiles && !blind:
		return "", driver.Errorf(driver.CodeUnsupportedCapability, "this agent cannot be told to leave out the workspace's instruction files; allow them, or choose another provider")
	case blind && !s.spec.NoInstructionFiles:
		prompt, notices := instructions.Load(s.spec.Workspace)
		parts = append(parts, prompt)
		for _, text := range notices {
			s.notice(text) // The agent has not started, so nothing else holds s.
		}
	}
	if s.capture != nil {
		parts = append(parts, s.capture.Instructions())
	}
	return strings.TrimSpace(strings.Join(parts, "\n\n")), nil
}
