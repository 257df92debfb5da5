package scripted

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"regexp"
	"strings"
)

// responses is the OpenAI Responses API.
type responses struct{}

type responsesBody struct {
	Model           string
	MaxOutputTokens int `json:"max_output_tokens"`
	Instructions    string
	Reasoning       struct{ Effort string }
	Input           []responsesItem
	Tools           []responsesTool
	Text            struct {
		Format struct {
			Strict bool
			Schema json.RawMessage
		}
	}
}

type responsesItem struct {
	Type, Role, Name, Input string
	CallID                  string `json:"call_id"`
	Arguments               any
	Content, Output         parts[responsesPart]
	Tools                   []responsesTool
}

type responsesPart struct {
	Text     string
	ImageURL string `json:"image_url"`
}

type responsesTool struct {
	Type, Name, Description string
	Parameters              json.RawMessage
	Tools                   []responsesTool
}

func (responses) parse(r *Request) error {
	var body responsesBody
	if err := json.Unmarshal(r.Body, &body); err != nil {
		return err
	}
	r.Session, r.Model, r.Effort = r.Header.Get("Thread-Id"), body.Model, body.Reasoning.Effort
	r.MaxOutputTokens, r.Schema, r.System = body.MaxOutputTokens, body.Text.Format.Schema, body.Instructions
	r.Tools = flattenTools("", body.Tools)
	for _, item := range body.Input {
		r.Tools = append(r.Tools, flattenTools("", item.Tools)...)
		switch item.Type {
		case "message", "":
			r.add(item.Role, responsesMessage(item.Content))
		case "function_call", "custom_tool_call":
			arguments, _ := item.Arguments.(string)
			r.add(string(Assistant), Message{Call: item.Name, CallID: item.CallID, Text: arguments + item.Input})
		case "function_call_output", "custom_tool_call_output":
			result := responsesMessage(item.Output)
			result.CallID = item.CallID
			r.add(string(ToolResult), result)
		}
	}
	if body.Text.Format.Strict {
		return checkStrict(r.Schema)
	}
	return nil
}

func responsesMessage(content []responsesPart) (m Message) {
	for _, part := range content {
		m.Text = joinLines(m.Text, part.Text)
		m.addImage(part.ImageURL)
	}
	return m
}

// addImage takes the picture from a data URL, and ignores anything else.
func (m *Message) addImage(url string) {
	if mediaType, encoded, ok := strings.Cut(strings.TrimPrefix(url, "data:"), ";base64,"); ok {
		data, _ := base64.StdEncoding.DecodeString(encoded) // A damaged image shows as damaged Data.
		m.Images = append(m.Images, Image{MediaType: mediaType, Data: data})
	}
}

// nestedTool finds the tools that code mode lists in its own description.
var nestedTool = regexp.MustCompile("(?m)^### `(\\w+)`")

func flattenTools(namespace string, listed []responsesTool) (tools []Tool) {
	if namespace == "functions" { // the name of the top level
		namespace = ""
	}
	for _, tool := range listed {
		if tool.Type == "namespace" {
			tools = append(tools, flattenTools(tool.Name, tool.Tools)...)
			continue
		}
		tools = append(tools, Tool{Namespace: namespace, Name: cmp.Or(tool.Name, tool.Type), Description: tool.Description, Parameters: tool.Parameters})
		if tool.Name == codeModeTool {
			for _, match := range nestedTool.FindAllStringSubmatch(tool.Description, -1) {
				tools = append(tools, Tool{Name: match[1], Nested: true})
			}
		}
	}
	return tools
}

func (responses) respond(out *stream, r *Request, reply Reply) {
	id := out.id("resp")
	out.event("response.created", object{"response": object{"id": id}})
	if reply.Thought != "" {
		streamReasoning(out, reply.Thought)
	}
	message := streamMessage(out, reply.Text)
	if !out.goesOn(reply) {
		return
	}
	if message != nil {
		out.event("response.output_item.done", object{"item": message})
	}
	for _, call := range reply.Calls {
		item := codexCall(r, call)
		item["call_id"] = out.id("call")
		out.event("response.output_item.done", object{"item": item})
	}

	usage := reply.Usage
	response := object{"id": id, "usage": object{
		"input_tokens": usage.Input, "input_tokens_details": object{"cached_tokens": usage.Cached},
		"output_tokens": usage.Output, "output_tokens_details": object{"reasoning_tokens": 0},
		"total_tokens": usage.Input + usage.Output,
	}}
	if reason := map[Ending]string{Truncated: "max_output_tokens", Refused: "content_filter"}[reply.Ending]; reason != "" {
		response["status"], response["incomplete_details"] = "incomplete", object{"reason": reason}
		out.event("response.incomplete", object{"response": response})
		return
	}
	out.event("response.completed", object{"response": response})
}

func streamReasoning(out *stream, thought string) {
	item := object{"type": "reasoning", "id": out.id("rs"), "summary": []object{}}
	out.event("response.output_item.added", object{"item": item})
	for _, piece := range pieces(thought) {
		out.event("response.reasoning_summary_text.delta", object{"item_id": item["id"], "summary_index": 0, "delta": piece})
	}
	item["summary"] = []object{{"type": "summary_text", "text": thought}}
	out.event("response.output_item.done", object{"item": item})
}

// streamMessage returns the item that would finish the message, if there is one.
func streamMessage(out *stream, text string) object {
	if text == "" {
		return nil
	}
	item := object{"type": "message", "id": out.id("msg"), "role": "assistant", "content": []object{}}
	out.event("response.output_item.added", object{"item": item})
	for _, piece := range pieces(text) {
		out.event("response.output_text.delta", object{"item_id": item["id"], "delta": piece})
	}
	item["content"] = []object{{"type": "output_text", "text": text}}
	return item
}

func (responses) failure(reply Reply) object {
	kind, code := "invalid_request_error", ""
	switch {
	case reply.Status == http.StatusUnauthorized:
		code = "invalid_api_key"
	case reply.Status == http.StatusTooManyRequests:
		kind, code = cmp.Or(reply.Code, "requests"), "rate_limit_exceeded"
	case reply.Status >= http.StatusInternalServerError:
		kind = "server_error"
	}
	return object{"error": object{"type": kind, "code": cmp.Or(reply.Code, code, kind), "message": reply.Text}}
}
