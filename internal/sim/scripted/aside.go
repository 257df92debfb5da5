package scripted

import (
	"regexp"
	"strings"
)

// asksForTitle matches the instructions with which runtimes have a conversation named.
var asksForTitle = regexp.MustCompile(`(?i)\btitle generator\b|\b(generate|create|write)\b[^.\n]{0,60}\btitle\b`)

// sidePrompts begin the side requests that look like any other, tools included.
var sidePrompts = []string{
	"Your task is to generate a very short title", // codex-acp
	"Generate a concise, single-line task title",  // Codex in a terminal
	"[SUGGESTION MODE:",                           // claude-agent-acp
}

// isAside reports whether a runtime made r for itself, beside the conversation.
func (r *Request) isAside() bool {
	for _, prefix := range sidePrompts {
		if strings.HasPrefix(r.Prompt(), prefix) {
			return true
		}
	}
	return len(r.Tools) == 0 && asksForTitle.MatchString(r.System)
}
