package acp

import (
	"context"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// testedVersions are those at which each preset passes the conformance checks.
var testedVersions = map[string]string{"opencode": "1.19.5", "gemini": "0.72.0", "codex-acp": "2.13.0", "claude-agent-acp": "0.101.0"}

func (p *provider) Examine(ctx context.Context, spec driver.Spec) (driver.Checkup, error) {
	opened, err := p.Open(ctx, spec)
	if err != nil {
		return driver.Checkup{}, err
	}
	_ = opened.Close() // The answer is in.
	// The protocol has no way to ask which login is in use.
	login := "the agent's own choice"
	if len(spec.Hidden) > 0 {
		login += "; it is given " + strings.Join(spec.Hidden, " and ")
	}
	return driver.Checkup{Version: opened.(*session).handshake.AgentInfo.Version, Tested: testedVersions[p.options.Preset], Login: login}, nil
}
