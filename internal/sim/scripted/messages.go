package scripted

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
)

// messages is the Anthropic Messages API.
type messages struct{}

// steerPreamble marks the user's words in mid-turn, which Claude Code sends as a
// system message.
const steerPreamble = "The user sent a new message while you were working"

var claudeTools = toolset{
	runShell:   usual("Bash", "command"),
	writeFile:  usual("Write", "file_path", "content"),
	viewImage:  usual("Read", "file_path"),
	spawnAgent: usual("Agent", "prompt", "description", "subagent_type"),
}

type messagesBody struct {
	Model        string
	MaxTokens    int `json:"max_tokens"`
	Stream       bool
	System       parts[messagesBlock]
	OutputConfig struct{ Effort string } `json:"output_config"`
	Messages     []struct {
		Role    string
		Content parts[messagesBlock]
	}
	Tools []struct {
		Name, Description string
		InputSchema       json.RawMessage `json:"input_schema"`
	}
}

type messagesBlock struct {
	Type, Text, ID, Name string
	ToolUseID            string `json:"tool_use_id"`
	Input                json.RawMessage
	Content              parts[messagesBlock]
	Source               struct {
		MediaType string `json:"media_type"`
		Data      []byte
	}
}

func (messages) parse(r *Request) error {
	var body messagesBody
	if err := json.Unmarshal(r.Body, &body); err != nil {
		return err
	}
	r.Session, r.Model, r.Effort = r.Header.Get("X-Claude-Code-Session-Id"), body.Model, body.OutputConfig.Effort
	r.MaxOutputTokens, r.System, r.streamed = body.MaxTokens, joinBlocks(body.System).Text, body.Stream
	for _, tool := range body.Tools {
		r.Tools = append(r.Tools, Tool{Name: tool.Name, Description: tool.Description, Parameters: tool.InputSchema})
	}
	for _, message := range body.Messages {
		for _, block := range message.Content {
			switch block.Type {
			case "tool_use":
				r.add(string(Assistant), Message{Call: block.Name, CallID: block.ID, Text: string(block.Input)})
			case "tool_result":
				result := joinBlocks(block.Content)
				result.CallID = block.ToolUseID
				r.add(string(ToolResult), result)
			}
		}
		if said := joinBlocks(message.Content); strings.Contains(said.Text, steerPreamble) {
			r.add(string(User), said)
		} else if said.Text != "" || said.Images != nil {
			r.add(message.Role, said)
		}
	}
	return nil
}

func joinBlocks(blocks []messagesBlock) (m Message) {
	for _, block := range blocks {
		m.Text = joinLines(m.Text, block.Text)
		if block.Type == "image" {
			m.Images = append(m.Images, Image(block.Source))
		}
	}
	return m
}

// An outBlock is a content block of a response: whole, and as a stream.
type outBlock struct {
	whole, start object
	deltas       []object
}

func textBlock(kind, text string) outBlock {
	block := outBlock{whole: object{"type": kind, kind: text}, start: object{"type": kind, kind: ""}}
	for _, piece := range pieces(text) {
		block.deltas = append(block.deltas, object{"type": kind + "_delta", kind: piece})
	}
	if kind == "thinking" {
		block.whole["signature"] = "scripted"
		block.deltas = append(block.deltas, object{"type": "signature_delta", "signature": "scripted"})
	}
	return block
}

func toolBlock(id, name string, input any) outBlock {
	return outBlock{
		whole:  object{"type": "tool_use", "id": id, "name": name, "input": input},
		start:  object{"type": "tool_use", "id": id, "name": name, "input": object{}},
		deltas: []object{{"type": "input_json_delta", "partial_json": encode(input)}},
	}
}

func (messages) respond(out *stream, r *Request, reply Reply) {
	var said, calls []outBlock
	if reply.Thought != "" {
		said = append(said, textBlock("thinking", reply.Thought))
	}
	if reply.Text != "" {
		said = append(said, textBlock("text", reply.Text))
	}
	stop := "end_turn"
	for _, call := range reply.Calls {
		name, input := r.render(call, claudeTools)
		calls, stop = append(calls, toolBlock(out.id("toolu"), name, input)), "tool_use"
	}
	stop = cmp.Or(map[Ending]string{Truncated: "max_tokens", Refused: "refusal"}[reply.Ending], stop)

	usage := object{"input_tokens": reply.Usage.Input - reply.Usage.Cached, "cache_read_input_tokens": reply.Usage.Cached, "output_tokens": 0}
	message := object{"id": out.id("msg"), "type": "message", "role": "assistant", "model": r.Model, "content": []object{}, "usage": usage}
	goesOn := func() bool { return out.goesOn(reply) }
	if r.streamed {
		out.event("message_start", object{"message": message})
		if streamBlocks(out, said, calls, goesOn) {
			out.event("message_delta", object{"delta": object{"stop_reason": stop}, "usage": object{"output_tokens": reply.Usage.Output}})
			out.event("message_stop", object{})
		}
	} else if goesOn() {
		content := []object{}
		for _, block := range slices.Concat(said, calls) {
			content = append(content, block.whole)
		}
		message["content"], message["stop_reason"], usage["output_tokens"] = content, stop, reply.Usage.Output
		out.whole(http.StatusOK, message)
	}
}

// streamBlocks asks goesOn while the last of said is still open.
func streamBlocks(out *stream, said, calls []outBlock, goesOn func() bool) bool {
	if len(said) == 0 && !goesOn() {
		return false
	}
	for i, block := range slices.Concat(said, calls) {
		out.event("content_block_start", object{"index": i, "content_block": block.start})
		for _, delta := range block.deltas {
			out.event("content_block_delta", object{"index": i, "delta": delta})
		}
		if i == len(said)-1 && !goesOn() {
			return false
		}
		out.event("content_block_stop", object{"index": i})
	}
	return true
}

func (messages) failure(reply Reply) object {
	const statusOverloaded = 529
	kind := map[int]string{
		http.StatusBadRequest:      "invalid_request_error",
		http.StatusUnauthorized:    "authentication_error",
		http.StatusForbidden:       "permission_error",
		http.StatusNotFound:        "not_found_error",
		http.StatusTooManyRequests: "rate_limit_error",
		statusOverloaded:           "overloaded_error",
	}[reply.Status]
	if reply.Code != codeOverflow {
		kind = cmp.Or(reply.Code, kind, "api_error")
	}
	return object{"type": "error", "error": object{"type": kind, "message": reply.Text}}
}
