package scripted

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
)

// A Reply is one response of the model. The zero Reply is a blank answer.
type Reply struct {
	Thought string
	// asReasoning sends Thought as "reasoning" in Chat Completions, and signature goes in
	// the extra_content of the first call there.
	asReasoning bool
	signature   string
	// Text is streamed in a few pieces.
	Text string
	// Structured is a JSON answer, given in the way that the runtime asked for.
	Structured string
	Calls      []Call
	Ending     Ending
	// Usage defaults to DefaultUsage.
	Usage Usage

	// Hold, if set, stalls the response after Text until it is closed or the
	// client leaves.
	Hold <-chan struct{}

	// Status, if set, makes the reply an HTTP error with Text as its message.
	Status int
	// Code is the vendor's name for the error. Status implies a usual one.
	Code   string
	Header http.Header
}

// An Ending says why the model stopped, if not because it had finished.
type Ending int

// The unusual ends of a response.
const (
	Truncated Ending = iota + 1
	Refused
	// Disconnected drops the stream after Text.
	Disconnected
)

// Usage counts the tokens of one response. Input includes Cached.
type Usage struct{ Input, Cached, Output int }

// DefaultUsage is what a response reports unless its Reply says otherwise.
var DefaultUsage = Usage{Input: 100, Cached: 40, Output: 20}

const codeOverflow = "context_length_exceeded"

// WithShell returns the reply with its commands given to the named tool.
func (r Reply) WithShell(tool string) Reply {
	r.Calls = slices.Clone(r.Calls)
	for i, call := range r.Calls {
		if call.action == runShell {
			r.Calls[i].tool = tool
		}
	}
	return r
}

// RelativeTo returns the reply with each path in dir made relative, for a runtime that works in a copy of it.
func (r Reply) RelativeTo(dir string) Reply {
	r.Calls = slices.Clone(r.Calls)
	for i, call := range r.Calls {
		r.Calls[i].target = strings.ReplaceAll(call.target, dir+"/", "./")
	}
	return r
}

// Say answers with text.
func Say(text string) Reply { return Reply{Text: text} }

// Answer gives a structured answer.
func Answer(json string) Reply { return Reply{Structured: json} }

// Do calls tools.
func Do(calls ...Call) Reply { return Reply{Calls: calls} }

// Blank ends the response with nothing in it.
func Blank() Reply { return Reply{} }

// Hang streams partial, which may be empty, and stalls until the client leaves.
func Hang(partial string) Reply { return Reply{Text: partial, Hold: make(chan struct{})} }

// OutputLimit streams partial and stops at the limit of output tokens.
func OutputLimit(partial string) Reply { return Reply{Text: partial, Ending: Truncated} }

// Refuse declines to answer.
func Refuse(text string) Reply { return Reply{Text: text, Ending: Refused} }

// Fail answers with an HTTP error.
func Fail(status int, message string) Reply { return Reply{Status: status, Text: message} }

// RateLimit answers 429 and says when to try again.
func RateLimit(retryAfterSeconds int) Reply {
	reply := Fail(http.StatusTooManyRequests, "Rate limit reached.")
	reply.Header = http.Header{"Retry-After": {strconv.Itoa(retryAfterSeconds)}}
	return reply
}

// Overflow rejects the conversation as too long for the model.
func Overflow() Reply {
	// Claude Code knows an overflow by these words, and Codex by the code.
	return Reply{Status: http.StatusBadRequest, Code: codeOverflow, Text: "prompt is too long: 1200000 tokens > 1000000 maximum"}
}
