package inprocess

import (
	"cmp"
	"encoding/json"

	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// A chunk is one event of a stream, in any of the shapes that servers give it.
type chunk struct {
	Choices []struct {
		Delta  delta
		Finish string `json:"finish_reason"`
	}
	Usage *usage
	Error *json.RawMessage
}

type usage struct {
	Input   *int64 `json:"prompt_tokens"`
	Output  *int64 `json:"completion_tokens"`
	Hits    *int64 `json:"prompt_cache_hit_tokens"`
	Details struct {
		Cached *int64 `json:"cached_tokens"`
	} `json:"prompt_tokens_details"`
}

func (u *usage) event() driver.Event {
	return driver.Event{Type: driver.EventUsage, Usage: &driver.Usage{InputTokens: u.Input, CachedInputTokens: cmp.Or(u.Details.Cached, u.Hits), OutputTokens: u.Output}}
}

type delta struct {
	Content textOrParts
	Refusal string
	// DeepSeek and llama.cpp use the one name, Groq, Cerebras, Ollama and vLLM the other.
	Thought   string `json:"reasoning_content"`
	Reasoning string
	Calls     []callPiece `json:"tool_calls"`
}

type callPiece struct {
	Index    int
	ID       string
	Function struct {
		Name      string
		Arguments textOrJSON
	}
	Extra *json.RawMessage `json:"extra_content"`
}

// textOrParts is a string, or the text in a list of parts.
type textOrParts string

func (t *textOrParts) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		return json.Unmarshal(data, (*string)(t))
	}
	var parts []struct{ Text string }
	err := json.Unmarshal(data, &parts)
	for _, part := range parts {
		*t += textOrParts(part.Text)
	}
	return err
}

// textOrJSON is a string, or the source of the value that stands in its place.
type textOrJSON string

func (t *textOrJSON) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, (*string)(t)) != nil {
		*t = textOrJSON(data)
	}
	return nil
}
