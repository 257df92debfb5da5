package acp

import (
	"maps"

	"github.com/dsh-gateway/dsh-gateway/acp/internal/protocol"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

type caveats = map[driver.Caveat]string

const (
	loginShows     = "The agent's commands inherit its login."
	networkOpen    = "The sandbox bounds only files: the agent must reach its model, so its commands can reach the network too."
	agentsSettings = "The agent decides which of a repository's settings it loads."
)

var (
	unknownCaveats = caveats{
		driver.CaveatUsage:        "ACP does not say which tokens an agent must count.",
		driver.CaveatFailureClass: "ACP has one error code for every failure of a model.",
		driver.CaveatEndings:      "An agent may end a cut-off or refused answer as if it had finished.",
		driver.CaveatPrompt:       "An agent may expand the @files in a prompt.",
		driver.CaveatRepository:   agentsSettings,
		driver.CaveatLogin:        loginShows,
	}
	openCodeCaveats = caveats{
		driver.CaveatUsage:        "OpenCode counts only the last model request of a turn.",
		driver.CaveatFailureClass: "OpenCode leaves the HTTP status out of its errors.",
		driver.CaveatEndings:      "OpenCode ends a cut-off answer as if it had finished.",
		driver.CaveatLogin:        loginShows,
	}
	geminiCaveats = caveats{
		driver.CaveatEndings:    "Gemini CLI ends a cut-off or refused answer as if it had finished.",
		driver.CaveatRepository: "Gemini CLI always reads GEMINI.md.",
		driver.CaveatLogin:      loginShows,
	}
	claudeCaveats = caveats{
		driver.CaveatFailureClass: "claude-agent-acp also gives an error as text, which stays in the failed turn's output.",
		driver.CaveatEndings:      "claude-agent-acp replaces a cut-off answer with the text of its error.",
		driver.CaveatPrompt:       "Claude Code expands the @files in a prompt.",
		driver.CaveatLogin:        loginShows,
	}
)

func (p *provider) caveats(handshake protocol.InitializeResponse) caveats {
	switch door := handshake.Meta.Gateway; {
	case p.options.Preset != "":
		return maps.Clone(p.preset.caveats)
	case door.Provider != "":
		given := caveats{driver.CaveatRepository: agentsSettings}
		maps.Copy(given, door.Caveats)
		return given
	}
	return maps.Clone(unknownCaveats)
}

func confinedCaveats(own caveats) caveats {
	all := caveats{
		driver.CaveatNetwork:  networkOpen,
		driver.CaveatApproval: "The sandbox is around the whole agent, so no approval lets one action out of it.",
	}
	maps.Copy(all, own)
	return all
}
