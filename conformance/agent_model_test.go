package conformance

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scratch"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// A toolCall is whole, as the scripted model never splits one.
type toolCall struct {
	ID       string
	Function struct{ Name, Arguments string }
}

type chunk struct {
	Choices [1]struct {
		Delta struct {
			Content string
			Thought string     `json:"reasoning_content"`
			Calls   []toolCall `json:"tool_calls"`
		}
		Finish string `json:"finish_reason"`
	}
	Usage struct {
		Input  *int64 `json:"prompt_tokens"`
		Cached *int64 `json:"prompt_cache_hit_tokens"`
		Output *int64 `json:"completion_tokens"`
	}
}

func content(message seam.Message) []object {
	parts := []object{{"type": "text", "text": message.Text}}
	for _, image := range message.Images {
		url := "data:" + image.MediaType + ";base64," + base64.StdEncoding.EncodeToString(image.Data)
		parts = append(parts, object{"type": "image_url", "image_url": object{"url": url}})
	}
	return parts
}

func failure(class seam.Failure, diagnostic string) seam.Outcome {
	return seam.Outcome{StopReason: seam.Errored, Failure: cmp.Or(class, seam.FailureModel), Diagnostic: diagnostic}
}

func (s *session) format() object {
	if s.spec.Schema == nil {
		return nil
	}
	return object{"type": "json_schema", "json_schema": object{"schema": s.spec.Schema}}
}

// ask makes one Chat Completions request.
func (s *session) ask(ctx context.Context, emit func(seam.Event)) ([]toolCall, seam.Outcome) {
	body := encodeJSON(object{
		"stream": true, "model": cmp.Or(s.spec.Model, "usual-model"), "reasoning_effort": s.spec.Effort, "max_tokens": s.spec.MaxOutputTokens,
		"response_format": s.format(), "tools": s.offer(), "messages": slices.Concat([]object{{"role": "system", "content": s.system()}}, s.history),
	})
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, lookUpVariable(s.spec.Env, "DEEPSEEK_BASE_URL")+"/chat/completions", bytes.NewReader(body))
	if err != nil {
		return nil, failure(seam.FailureModel, err.Error())
	}
	request.Close = true
	request.Header.Set("Authorization", "Bearer "+lookUpVariable(s.spec.Env, "DEEPSEEK_API_KEY"))
	request.Header.Set(scratch.ProviderHeader, s.spec.ModelProvider)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, failure(seam.FailureModel, err.Error())
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		outcome := failure(map[int]seam.Failure{
			http.StatusUnauthorized: seam.FailureAuth, http.StatusTooManyRequests: seam.FailureRateLimit, http.StatusBadRequest: seam.FailureContext,
		}[response.StatusCode], response.Status)
		if wait, err := time.ParseDuration(response.Header.Get("Retry-After") + "s"); err == nil {
			outcome.RetryAt = time.Now().Add(wait)
		}
		return nil, outcome
	}
	return s.listen(response.Body, emit)
}

func (s *session) listen(stream io.Reader, emit func(seam.Event)) (calls []toolCall, _ seam.Outcome) {
	id, text := strconv.Itoa(len(s.history)), ""
	for lines := bufio.NewReader(stream); ; {
		line, err := lines.ReadString('\n')
		if err != nil {
			return nil, failure(seam.FailureModel, "The stream was cut.")
		}
		var c chunk
		if json.Unmarshal([]byte(strings.TrimPrefix(line, "data:")), &c) != nil {
			continue
		}
		delta, finish := c.Choices[0].Delta, c.Choices[0].Finish
		text, calls = text+delta.Content, append(calls, delta.Calls...)
		switch {
		case delta.Thought != "":
			emit(seam.Event{Type: seam.EventThought, ID: id, Text: delta.Thought})
		case delta.Content != "":
			emit(seam.Event{Type: seam.EventText, ID: id, Text: delta.Content})
		case finish != "":
			emit(seam.Event{Type: seam.EventUsage, Usage: &seam.Usage{InputTokens: c.Usage.Input, CachedInputTokens: c.Usage.Cached, OutputTokens: c.Usage.Output}})
			s.history = append(s.history, object{"role": "assistant", "content": text, "tool_calls": calls})
			unusual := map[string]seam.StopReason{"length": seam.MaxTokens, "content_filter": seam.Refusal}
			return calls, seam.Outcome{StopReason: cmp.Or(unusual[finish], seam.Completed)}
		}
	}
}
