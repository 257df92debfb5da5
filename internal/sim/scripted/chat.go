package scripted

import (
	"cmp"
	"encoding/json"
	"net/http"
)

// chat is the OpenAI Chat Completions API, with DeepSeek's additions.
type chat struct{}

var dshTools = toolset{
	runShell:   usual("bash", "command", "description"),
	writeFile:  usual("write", "file_path", "content"),
	viewImage:  usual("read_image", "file_path"),
	spawnAgent: usual("subagent", "prompt", "description"),
}

type chatBody struct {
	Model               string
	Stream              bool
	MaxTokens           int    `json:"max_tokens"`
	MaxCompletionTokens int    `json:"max_completion_tokens"`
	ReasoningEffort     string `json:"reasoning_effort"`
	Messages            []chatMessage
	Tools               []struct{ Function Tool }
	Format              struct {
		JSON struct{ Schema json.RawMessage } `json:"json_schema"`
	} `json:"response_format"`
}

type chatMessage struct {
	Role    string
	Content parts[struct {
		Text     string
		ImageURL struct{ URL string } `json:"image_url"`
	}]
	Thought    *string `json:"reasoning_content"`
	Reasoning  *string
	ToolCallID string `json:"tool_call_id"`
	ToolCalls  []struct {
		ID       string
		Function struct{ Name, Arguments string }
		Extra    *struct {
			Google struct {
				Signature string `json:"thought_signature"`
			}
		} `json:"extra_content"`
	} `json:"tool_calls"`
}

func (chat) parse(r *Request) error {
	var body chatBody
	if err := json.Unmarshal(r.Body, &body); err != nil {
		return err
	}
	r.Session = cmp.Or(r.Header.Get("X-Deepseek-Harness-Session-Id"), r.Header.Get("X-Session-Affinity"))
	r.Model, r.Effort, r.streamed = body.Model, body.ReasoningEffort, body.Stream
	r.MaxOutputTokens, r.Schema = cmp.Or(body.MaxCompletionTokens, body.MaxTokens), body.Format.JSON.Schema
	for _, tool := range body.Tools {
		r.Tools = append(r.Tools, tool.Function)
	}
	for _, message := range body.Messages {
		said := Message{CallID: message.ToolCallID}
		for _, part := range message.Content {
			said.Text = joinLines(said.Text, part.Text)
			said.addImage(part.ImageURL.URL)
		}
		if said.Text != "" || message.ToolCalls == nil {
			r.add(message.Role, said)
		}
		for _, call := range message.ToolCalls {
			r.add(string(Assistant), Message{Call: call.Function.Name, CallID: call.ID, Text: call.Function.Arguments})
		}
	}
	return nil
}

func (chat) respond(out *stream, r *Request, reply Reply) {
	finish := "stop"
	var calls []object
	for i, call := range reply.Calls {
		name, arguments := r.render(call, dshTools)
		calls = append(calls, object{"index": i, "id": out.id("call"), "type": "function", "function": object{"name": name, "arguments": encode(arguments)}})
		finish = "tool_calls"
	}
	if reply.signature != "" && calls != nil {
		calls[0]["extra_content"] = object{"google": object{"thought_signature": reply.signature}}
	}
	thought := "reasoning_content"
	if reply.asReasoning {
		thought = "reasoning"
	}
	finish = cmp.Or(map[Ending]string{Truncated: "length", Refused: "content_filter"}[reply.Ending], finish)
	usage := object{
		"prompt_tokens": reply.Usage.Input, "completion_tokens": reply.Usage.Output, "total_tokens": reply.Usage.Input + reply.Usage.Output,
		"prompt_tokens_details": object{"cached_tokens": reply.Usage.Cached}, "prompt_cache_hit_tokens": reply.Usage.Cached,
	}
	id := out.id("chatcmpl")
	completion := func(choice, usage object) object {
		choice["index"] = 0
		return object{"id": id, "model": r.Model, "choices": []object{choice}, "usage": usage}
	}
	if !r.streamed {
		if out.goesOn(reply) {
			message := object{"role": "assistant", "content": reply.Text, thought: reply.Thought, "tool_calls": calls}
			out.whole(http.StatusOK, completion(object{"message": message, "finish_reason": finish}, usage))
		}
		return
	}

	delta := func(field string, value any) {
		out.send("data: " + encode(completion(object{"delta": object{field: value}}, nil)))
	}
	delta("role", "assistant")
	for _, piece := range pieces(reply.Thought) {
		delta(thought, piece)
	}
	for _, piece := range pieces(reply.Text) {
		delta("content", piece)
	}
	if !out.goesOn(reply) {
		return
	}
	for _, call := range calls {
		delta("tool_calls", []object{call})
	}
	out.send("data: " + encode(completion(object{"delta": object{}, "finish_reason": finish}, usage)))
	out.send("data: [DONE]")
}

func (chat) failure(reply Reply) object { return responses{}.failure(reply) }

// listChatModels answers as DeepSeek does.
func listChatModels(w http.ResponseWriter, _ *http.Request) {
	(&stream{w: w}).whole(http.StatusOK, object{"object": "list", "data": []object{{"id": "deepseek-flash"}, {"id": "deepseek-v4-pro"}}})
}
