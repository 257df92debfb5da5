package inprocess

import (
	"cmp"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/openai/openai-go/v3/packages/ssestream"

	"github.com/dsh-gateway/dsh-gateway/seam"
)

// maxStream bounds one response as it is sent, in bytes.
const maxStream = 256 << 20

type chunk struct {
	Choices []struct {
		Delta  delta
		Finish string `json:"finish_reason"`
	}
	Usage *struct {
		Input   *int64 `json:"prompt_tokens"`
		Output  *int64 `json:"completion_tokens"`
		Hits    *int64 `json:"prompt_cache_hit_tokens"`
		Details struct {
			Cached *int64 `json:"cached_tokens"`
		} `json:"prompt_tokens_details"`
	}
}

type delta struct {
	Content, Refusal string
	// DeepSeek and llama.cpp use the one name, Ollama and vLLM the other.
	Thought   string `json:"reasoning_content"`
	Reasoning string
	Calls     []struct {
		Index int
		toolCall
	} `json:"tool_calls"`
}

// A reply is a response, as far as it has arrived.
type reply struct {
	emit          func(seam.Event)
	text, thought strings.Builder
	calls         []*partialCall
	refused       bool
	finish        string
}

type partialCall struct {
	index     int
	id, name  string
	arguments strings.Builder
}

func (r *reply) listen(response *http.Response) *fault {
	response.Body = http.MaxBytesReader(nil, response.Body, maxStream)
	stream := ssestream.NewStream[chunk](ssestream.NewDecoder(response), nil)
	var usage *seam.Usage
	for stream.Next() {
		c := stream.Current()
		for _, choice := range c.Choices {
			r.add(choice.Delta)
			r.finish = cmp.Or(choice.Finish, r.finish)
		}
		if u := c.Usage; u != nil { // Some servers send a running total.
			usage = &seam.Usage{InputTokens: u.Input, CachedInputTokens: cmp.Or(u.Details.Cached, u.Hits), OutputTokens: u.Output}
		}
	}
	if usage != nil {
		r.emit(seam.Event{Type: seam.EventUsage, Usage: usage})
	}
	if reported, ok := errors.AsType[*ssestream.StreamError](stream.Err()); ok {
		return faultIn(reported.Event.Data)
	}
	switch r.finish {
	case "":
		return &fault{message: "its response broke off, or is not a stream of chat completions: " + cmp.Or(stream.Err(), io.ErrUnexpectedEOF).Error()}
	case "insufficient_system_resource", "error", "abort":
		return &fault{message: "it gave up on the response: " + r.finish}
	}
	return nil
}

func (r *reply) add(d delta) {
	if thought := cmp.Or(d.Thought, d.Reasoning); thought != "" {
		r.thought.WriteString(thought)
		r.emit(seam.Event{Type: seam.EventThought, Text: thought})
	}
	if text := d.Content + d.Refusal; text != "" {
		r.text.WriteString(text)
		r.emit(seam.Event{Type: seam.EventText, Text: text})
	}
	r.refused = r.refused || d.Refusal != ""
	for _, piece := range d.Calls {
		c := r.callAt(piece.Index, piece.ID)
		c.name = cmp.Or(c.name, piece.Function.Name)
		c.arguments.WriteString(piece.Function.Arguments)
		r.emit(seam.Event{Type: seam.EventProgress})
	}
}

// callAt returns the call that a piece goes on with. A new id starts a new one,
// as some servers give every call the same index.
func (r *reply) callAt(index int, id string) *partialCall {
	for _, c := range slices.Backward(r.calls) {
		if c.index == index && (id == "" || id == c.id) {
			return c
		}
	}
	r.calls = append(r.calls, &partialCall{index: index, id: id})
	return r.calls[len(r.calls)-1]
}

func (r *reply) shown() bool { return r.text.Len()+r.thought.Len() > 0 }

func (r *reply) toolCalls() (calls []toolCall) {
	for _, c := range r.calls {
		calls = append(calls, toolCall{ID: c.id, Function: function{c.name, strings.TrimSpace(c.arguments.String())}})
	}
	return calls
}

func (r *reply) outcome() seam.Outcome {
	switch {
	case r.refused, r.finish == "content_filter":
		return seam.Outcome{StopReason: seam.Refusal}
	case r.finish == "length":
		return seam.Outcome{StopReason: seam.MaxTokens}
	}
	return seam.Outcome{StopReason: seam.Completed}
}
