package conformance

import "strings"

// A lesson says what to build for a check to pass: in any backend, and then in an ACP agent.
type lesson struct{ general, acp string }

// suggested is the one check whose lesson is also for a backend that has not declared its
// capability. The other lessons mend a failure, which such a backend has not shown.
const suggested = "resume-history"

var keepHistory = lesson{"A session takes more than one prompt. Send the model its earlier messages with each.", ""}

var lessons = map[string]lesson{
	replies: {"Send the prompt to the model, pass its text on unchanged, and then end the turn.",
		`Send the text in session/update as an agent_message_chunk, and answer session/prompt with the stopReason "end_turn".`},
	hasShell: {`Offer the model a shell tool, such as "bash" with a string parameter "command". Run each call in the workspace, give the model the output, and ask it again.`,
		"The workspace is the cwd of session/new."},
	streams: {"Ask the model for a stream, and pass each piece of text on as it arrives.",
		"Send an agent_message_chunk for each piece."},
	tellsFailure: {"When the model's server answers with an error, end the turn as failed, with the cause.",
		"Answer session/prompt with a JSON-RPC error."},
	"answer": {"Keep what the model says before a tool call apart from what it says afterwards.",
		"Announce each call with a tool_call update, which ends the message before it."},
	"workspace":   {"Run commands in the session's workspace.", "That is the cwd of session/new."},
	"stream-text": {"Pass on the model's reasoning as well as its text, each piece once.", "Send reasoning as an agent_thought_chunk."},
	"stream-tools": {"Report each command as a tool call before it runs, and its output as that call's result.",
		`Send a tool_call of kind "execute" with the command in its title, and then a tool_call_update with the output and the status "completed".`},
	"failure-cut-stream": {"Fail the turn if the model's stream ends before it has given a reason for finishing.", ""},
	"cancel-heeded": {"When a turn is cancelled, drop the model request, end any command, and end the turn.",
		`On session/cancel, answer the open session/prompt with the stopReason "cancelled".`},
	"gateway-tools": {"Offer the gateway's tools to the model, and pass their calls on.",
		"They come from a stdio MCP server, so start each server in the session's mcpServers."},
	"schema-repair":  keepHistory,
	"failure-schema": keepHistory,
	suggested: {"Save each conversation, and take it up again in a new process, so that a child can be sent a second message.",
		"Declare sessionCapabilities.resume and answer session/resume, or declare loadSession and answer session/load."},
	"interrupt": {"When a turn is cancelled, end its command, and keep the turn in the saved conversation.", ""},
}

// lesson returns what to build for c, or "" if its complaint must speak for itself.
func (t *trial) lesson(c check) string {
	l := lessons[c.name]
	if t.declared.Kind == "acp" {
		return strings.TrimSpace(l.general + " " + l.acp)
	}
	return l.general
}
