package claudecode

import (
	"encoding/json"
	"strings"
)

// An sdkMessage holds the fields that matter of every type of SDKMessage.
type sdkMessage struct {
	Type, Subtype, UUID string
	// Agent is the call that started the sub-agent whose message this is.
	Agent string `json:"parent_tool_use_id"`

	// Type command_lifecycle.
	Command string `json:"command_uuid"`
	State   string

	// Type stream_event.
	Event struct {
		Type    string
		Message struct {
			ID    string
			Usage responseUsage
		}
		Usage responseUsage
		Delta struct {
			Text, Thinking string
			StopReason     string `json:"stop_reason"`
		}
	}

	// Types assistant and user.
	Message struct {
		ID, Model  string
		Content    content
		Usage      responseUsage
		StopReason string `json:"stop_reason"`
	}
	Error      string
	ToolReport json.RawMessage `json:"tool_use_result"`

	// Type result.
	IsError        bool   `json:"is_error"`
	TerminalReason string `json:"terminal_reason"`
	StopReason     string `json:"stop_reason"`
	Result         string
	Errors         []string
	ModelUsage     totals

	// Type rate_limit_event.
	RateLimit rateLimit `json:"rate_limit_info"`

	// Type system.
	Content, Description, Summary, Model string

	Attempt       int
	MaxRetries    int                             `json:"max_retries"`
	ErrorStatus   int                             `json:"error_status"`
	ToolName      string                          `json:"tool_name"`
	ToolUseID     string                          `json:"tool_use_id"`
	Reason        string                          `json:"decision_reason"`
	OriginalModel string                          `json:"original_model"`
	FallbackModel string                          `json:"fallback_model"`
	CompactError  string                          `json:"compact_error"`
	MCPServers    []struct{ Name, Status string } `json:"mcp_servers"`
}

func decodeMessage(data json.RawMessage) *sdkMessage {
	var m sdkMessage
	// The types share field names but not field types. Unmarshal skips a field
	// that does not fit and decodes the rest.
	_ = json.Unmarshal(data, &m)
	return &m
}

type block struct {
	Type, Text, Thinking string

	ID, Name string
	Input    json.RawMessage

	ToolUseID string `json:"tool_use_id"`
	Content   content
	IsError   bool `json:"is_error"`
}

// content is a list of blocks. The Messages API may write it as a string.
type content []block

func (c *content) UnmarshalJSON(data []byte) error {
	var text string
	if json.Unmarshal(data, &text) == nil {
		*c = content{{Type: "text", Text: text}}
		return nil
	}
	_ = json.Unmarshal(data, (*[]block)(c)) // An error here would end the decoding of the whole message.
	return nil
}

func (c content) text() string {
	var texts []string
	for _, block := range c {
		if block.Type == "text" {
			texts = append(texts, block.Text)
		}
	}
	return strings.Join(texts, "\n")
}
