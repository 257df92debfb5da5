package scripted

import (
	"cmp"
	"encoding/json"
	"net/http"
	"path"
	"strings"
)

// gemini is Google's generateContent API.
type gemini struct{}

var geminiTools = toolset{
	runShell:   usual("run_shell_command", "command"),
	writeFile:  usual("write_file", "file_path", "content"),
	viewImage:  usual("read_file", "file_path"),
	spawnAgent: usual("invoke_agent", "prompt", "agent_name"),
}

type geminiBody struct {
	SystemInstruction struct{ Parts []geminiPart }
	Contents          []struct {
		Role  string
		Parts []geminiPart
	}
	GenerationConfig struct {
		MaxOutputTokens int
		ThinkingConfig  struct{ ThinkingLevel string }
	}
	Tools []struct {
		FunctionDeclarations []struct {
			Tool
			ParametersJSONSchema json.RawMessage
		}
	}
}

type geminiPart struct {
	Text       string
	Thought    bool
	InlineData *struct {
		MediaType string `json:"mimeType"`
		Data      []byte
	}
	FunctionCall *struct {
		ID, Name string
		Args     json.RawMessage
	}
	FunctionResponse *struct {
		ID       string
		Response struct{ Output, Error string }
		Parts    []geminiPart
	}
}

func (gemini) parse(r *Request) error {
	var body geminiBody
	if err := json.Unmarshal(r.Body, &body); err != nil {
		return err
	}
	model, method, _ := strings.Cut(path.Base(r.path), ":")
	r.Model, r.streamed = model, method == "streamGenerateContent"
	r.Effort, r.MaxOutputTokens = strings.ToLower(body.GenerationConfig.ThinkingConfig.ThinkingLevel), body.GenerationConfig.MaxOutputTokens
	r.System = joinParts(body.SystemInstruction.Parts).Text
	for _, group := range body.Tools {
		for _, declared := range group.FunctionDeclarations {
			if declared.Parameters == nil {
				declared.Parameters = declared.ParametersJSONSchema
			}
			r.Tools = append(r.Tools, declared.Tool)
		}
	}
	for _, content := range body.Contents {
		for _, part := range content.Parts {
			if call := part.FunctionCall; call != nil {
				r.add(string(Assistant), Message{Call: call.Name, CallID: call.ID, Text: string(call.Args)})
			} else if result := part.FunctionResponse; result != nil {
				r.add(string(ToolResult), Message{CallID: result.ID, Text: result.Response.Output + result.Response.Error, Images: joinParts(result.Parts).Images})
			}
		}
		if said := joinParts(content.Parts); said.Text != "" || said.Images != nil {
			r.add(strings.Replace(content.Role, "model", string(Assistant), 1), said)
		}
	}
	return nil
}

func joinParts(parts []geminiPart) (m Message) {
	for _, part := range parts {
		if !part.Thought {
			m.Text = joinLines(m.Text, part.Text)
		}
		if part.InlineData != nil {
			m.Images = append(m.Images, Image(*part.InlineData))
		}
	}
	return m
}

func (gemini) respond(out *stream, r *Request, reply Reply) {
	candidate := func(parts ...object) object { return object{"content": object{"role": "model", "parts": parts}} }
	unsent := []object{}
	say := func(part object) {
		if r.streamed {
			out.send("data: " + encode(object{"candidates": []object{candidate(part)}}))
		} else {
			unsent = append(unsent, part)
		}
	}
	if reply.Thought != "" {
		say(object{"text": reply.Thought, "thought": true})
	}
	for _, piece := range pieces(reply.Text) {
		say(object{"text": piece})
	}
	if !out.goesOn(reply) {
		return
	}
	for _, call := range reply.Calls {
		name, arguments := r.render(call, geminiTools)
		unsent = append(unsent, object{"functionCall": object{"id": out.id("call"), "name": name, "args": arguments}})
	}
	last := candidate(unsent...)
	last["finishReason"] = cmp.Or(map[Ending]string{Truncated: "MAX_TOKENS", Refused: "SAFETY"}[reply.Ending], "STOP")
	response := object{"candidates": []object{last}, "modelVersion": r.Model, "usageMetadata": object{
		"promptTokenCount": reply.Usage.Input, "cachedContentTokenCount": reply.Usage.Cached,
		"candidatesTokenCount": reply.Usage.Output, "totalTokenCount": reply.Usage.Input + reply.Usage.Output,
	}}
	if r.streamed {
		out.send("data: " + encode(response))
	} else {
		out.whole(http.StatusOK, response)
	}
}

func (gemini) failure(reply Reply) object {
	status := map[int]string{
		http.StatusBadRequest:      "INVALID_ARGUMENT",
		http.StatusUnauthorized:    "UNAUTHENTICATED",
		http.StatusForbidden:       "PERMISSION_DENIED",
		http.StatusTooManyRequests: "RESOURCE_EXHAUSTED",
	}[reply.Status]
	return object{"error": object{"code": reply.Status, "status": cmp.Or(status, "INTERNAL"), "message": reply.Text}}
}
