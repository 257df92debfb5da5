package acp

import (
	"maps"

	"github.com/dsh-gateway/dsh-gateway/acp/internal/protocol"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

type caveats = map[seam.Caveat]string

const (
	loginShows     = "The agent's commands inherit its login."
	agentsSettings = "The agent decides which of a repository's settings it loads."
)

var (
	unknownCaveats = caveats{
		seam.CaveatUsage:        "ACP does not say which tokens an agent must count.",
		seam.CaveatFailureClass: "ACP has one error code for every failure of a model.",
		seam.CaveatEndings:      "An agent may end a cut-off or refused answer as if it had finished.",
		seam.CaveatPrompt:       "An agent may expand the @files in a prompt.",
		seam.CaveatRepository:   agentsSettings,
		seam.CaveatLogin:        loginShows,
	}
	openCodeCaveats = caveats{
		seam.CaveatUsage:        "OpenCode counts only the last model request of a turn.",
		seam.CaveatFailureClass: "OpenCode leaves the HTTP status out of its errors.",
		seam.CaveatEndings:      "OpenCode ends a cut-off answer as if it had finished.",
		seam.CaveatLogin:        loginShows,
	}
	geminiCaveats = caveats{
		seam.CaveatEndings:    "Gemini CLI ends a cut-off or refused answer as if it had finished.",
		seam.CaveatRepository: "Gemini CLI always reads GEMINI.md.",
		seam.CaveatLogin:      loginShows,
	}
	claudeCaveats = caveats{
		seam.CaveatFailureClass: "claude-agent-acp also gives an error as text, which stays in the failed turn's output.",
		seam.CaveatEndings:      "claude-agent-acp replaces a cut-off answer with the text of its error.",
		seam.CaveatPrompt:       "Claude Code expands the @files in a prompt.",
		seam.CaveatLogin:        loginShows,
	}
)

func (p *provider) caveats(handshake protocol.InitializeResponse) caveats {
	switch door := handshake.Meta.Gateway; {
	case p.options.Preset != "":
		return maps.Clone(p.preset.caveats)
	case door.Provider != "":
		given := caveats{seam.CaveatRepository: agentsSettings}
		maps.Copy(given, door.Caveats)
		return given
	}
	return maps.Clone(unknownCaveats)
}
