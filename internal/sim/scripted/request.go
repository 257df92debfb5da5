package scripted

import (
	"encoding/json"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

// A Dialect names a wire format.
type Dialect string

// The dialects that the server speaks.
const (
	Responses Dialect = "responses"        // OpenAI Responses, used by Codex
	Messages  Dialect = "messages"         // Anthropic Messages, used by Claude Code
	Chat      Dialect = "chat/completions" // OpenAI Chat Completions, used by dsh and OpenCode
	Gemini    Dialect = "gemini"           // Google generateContent, used by Gemini CLI
)

// A Request is what a runtime sent to the model. It is shared: do not change it.
type Request struct {
	Dialect Dialect
	Header  http.Header
	Body    []byte
	// Done is closed when the reply has been sent or the client has left.
	Done <-chan struct{}

	// Session tells concurrent conversations apart.
	Session         string
	Model           string
	Effort          string
	MaxOutputTokens int
	// Schema is the one that the answer is asked to match.
	Schema json.RawMessage
	// System joins all system and developer text, wherever it stood.
	System   string
	Messages []Message
	Tools    []Tool

	path     string
	streamed bool
}

// A Role says who a Message is from.
type Role string

// The roles of a conversation.
const (
	User       Role = "user"
	Assistant  Role = "assistant"
	ToolResult Role = "tool"
)

// A Message is a text, a tool call or a tool's result.
type Message struct {
	Role Role
	// Text holds the arguments, if the message is a call.
	Text   string
	Images []Image
	// Call is the name of the tool that the assistant called.
	Call string
	// CallID links a call to its result.
	CallID string
}

// An Image is a picture in a message.
type Image struct {
	MediaType string
	Data      []byte
}

// A Tool is one that the runtime offers to the model.
type Tool struct {
	// Namespace is empty for a tool at the top level.
	Namespace   string
	Name        string
	Description string
	// Parameters is the JSON Schema of its arguments, if it has one.
	Parameters json.RawMessage
	// Nested means that it is reached through Codex's code mode.
	Nested bool
}

// FullName joins the namespace and the name, as in mcp__server__tool.
func (t Tool) FullName() string {
	if t.Namespace == "" {
		return t.Name
	}
	return t.Namespace + "__" + t.Name
}

// Offers reports whether a tool has this name, with or without its namespace.
// Runtimes hide some tools that still run, so prove a filter by calling.
func (r *Request) Offers(name string) bool {
	_, ok := r.tool(name)
	return ok
}

// tool prefers an MCP server's tool to a native one of the same name.
func (r *Request) tool(name string) (found Tool, ok bool) {
	for _, tool := range r.Tools {
		full := tool.FullName()
		if server, cut := strings.CutSuffix(full, name); cut && serverPrefix.MatchString(server) && (!ok || strings.HasPrefix(full, mcpPrefix)) {
			found, ok = tool, true
		}
	}
	return found, ok
}

// serverPrefix matches what may stand before a tool's own name. OpenCode writes
// only SERVER_, which cannot be told from the todo_ of todo_write, so there it
// knows just the gateway's server.
var serverPrefix = regexp.MustCompile(`^$|__$|^mcp_[^_]+_$|gateway_$`)

// Contains reports whether text is in the system text or in any message.
func (r *Request) Contains(text string) bool {
	return strings.Contains(r.System, text) ||
		slices.ContainsFunc(r.Messages, func(m Message) bool { return strings.Contains(m.Text, text) })
}

// Said reports whether text is in a message with this role.
func (r *Request) Said(role Role, text string) bool {
	return slices.ContainsFunc(r.Messages, func(m Message) bool { return m.Role == role && strings.Contains(m.Text, text) })
}

// Prompt returns the text of the last user message.
func (r *Request) Prompt() string { return r.last(User) }

// LastResult returns the text of the last tool result, or "" if there is none.
func (r *Request) LastResult() string { return r.last(ToolResult) }

func (r *Request) last(role Role) string {
	for _, m := range slices.Backward(r.Messages) {
		if m.Role == role {
			return m.Text
		}
	}
	return ""
}

// Results returns the texts of all tool results, oldest first.
func (r *Request) Results() []string {
	var texts []string
	for _, m := range r.Messages {
		if m.Role == ToolResult {
			texts = append(texts, m.Text)
		}
	}
	return texts
}

// Step counts the times that the model has spoken in the conversation.
func (r *Request) Step() int {
	steps := 0
	for i, m := range r.Messages {
		if m.Role == Assistant && (i == 0 || r.Messages[i-1].Role != Assistant) {
			steps++
		}
	}
	return steps
}

// Since returns the request as if the conversation began at the last user
// message that contains text, or nil if there is none. It lets a script treat
// each turn by itself.
func (r *Request) Since(text string) *Request {
	for i, m := range slices.Backward(r.Messages) {
		if m.Role == User && strings.Contains(m.Text, text) {
			since := *r
			since.Messages = r.Messages[i:]
			return &since
		}
	}
	return nil
}

// add files a message under its wire role.
func (r *Request) add(role string, m Message) {
	if role == "system" || role == "developer" {
		r.System = joinLines(r.System, m.Text)
		return
	}
	m.Role = Role(role)
	r.Messages = append(r.Messages, m)
}

func joinLines(a, b string) string {
	if a == "" || b == "" {
		return a + b
	}
	return a + "\n" + b
}

// parts is content that a client may abbreviate to one string.
type parts[T any] []T

func (p *parts[T]) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		data = slices.Concat([]byte(`[{"type":"text","text":`), data, []byte(`}]`))
	}
	return json.Unmarshal(data, (*[]T)(p))
}
