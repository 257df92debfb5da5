package protocol

import (
	"encoding/json"
	"time"
)

// A SessionRequest asks for a new session or, with SessionID, loads or resumes one.
type SessionRequest struct {
	SessionID string `json:"sessionId,omitempty"`
	Cwd       string `json:"cwd"`
	// MCPServers must not be nil when sent.
	MCPServers            []MCPServer   `json:"mcpServers"`
	AdditionalDirectories []string      `json:"additionalDirectories,omitempty"`
	SystemPrompt          *SystemPrompt `json:"systemPrompt,omitempty"`
}

// A SystemPrompt has the Mode "append" or "override".
type SystemPrompt struct {
	Mode    string         `json:"mode"`
	Content []ContentBlock `json:"content"`
}

// An MCPServer with no Type is a command, whose Args and Env must not be nil when
// sent. The types "http" and "sse" need URL and Headers instead.
type MCPServer struct {
	Type    string      `json:"type,omitempty"`
	Name    string      `json:"name"`
	Command string      `json:"command,omitempty"`
	Args    []string    `json:"args,omitzero"`
	Env     []NameValue `json:"env,omitzero"`
	URL     string      `json:"url,omitempty"`
	Headers []NameValue `json:"headers,omitzero"`
}

// A NameValue is an environment variable or an HTTP header.
type NameValue struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// A SessionResponse answers a SessionRequest. Only a new session has SessionID.
type SessionResponse struct {
	SessionID     string         `json:"sessionId,omitempty"`
	Modes         *Modes         `json:"modes,omitempty"`
	ConfigOptions []ConfigOption `json:"configOptions,omitempty"`
}

// A SessionRef names the session to cancel or close.
type SessionRef struct {
	SessionID string `json:"sessionId"`
}

// A ListRequest asks for a page of sessions, perhaps of one directory.
type ListRequest struct {
	Cwd    string `json:"cwd,omitempty"`
	Cursor string `json:"cursor,omitempty"`
}

// A ListResponse is a page of sessions.
type ListResponse struct {
	Sessions   []SessionInfo `json:"sessions"`
	NextCursor string        `json:"nextCursor,omitempty"`
}

// SessionInfo is one row of a ListResponse.
type SessionInfo struct {
	SessionID string    `json:"sessionId"`
	Cwd       string    `json:"cwd"`
	Title     string    `json:"title,omitempty"`
	UpdatedAt time.Time `json:"updatedAt,omitzero"`
}

// Modes are the older form of the config option with CategoryMode.
type Modes struct {
	Current   string `json:"currentModeId"`
	Available []Mode `json:"availableModes"`
}

// A Mode is one of Modes.
type Mode struct {
	ID          string `json:"id"`
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
}

// A SetModeRequest chooses a Mode.
type SetModeRequest struct {
	SessionID string `json:"sessionId"`
	ModeID    string `json:"modeId"`
}

// Categories of config options. Unlike ids, they are the same in every agent.
const (
	CategoryMode   = "mode"
	CategoryModel  = "model"
	CategoryEffort = "thought_level"
)

// A ConfigOption is a setting of a session. Its Type is "select": neither side of
// the gateway takes booleans.
type ConfigOption struct {
	Type     string  `json:"type"`
	ID       string  `json:"id"`
	Name     string  `json:"name"`
	Category string  `json:"category,omitempty"`
	Current  string  `json:"currentValue"`
	Options  Choices `json:"options"`
}

// A Choice is one value of a ConfigOption.
type Choice struct {
	Value       string `json:"value"`
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
}

// Choices are the values of a ConfigOption.
type Choices []Choice

// UnmarshalJSON flattens groups of choices.
func (c *Choices) UnmarshalJSON(data []byte) error {
	var entries []struct {
		Choice
		Grouped []Choice `json:"options"`
	}
	err := json.Unmarshal(data, &entries)
	*c = nil
	for _, entry := range entries {
		if entry.Grouped == nil {
			*c = append(*c, entry.Choice)
		}
		*c = append(*c, entry.Grouped...)
	}
	return err
}

// A SetConfigRequest changes one ConfigOption.
type SetConfigRequest struct {
	SessionID string `json:"sessionId"`
	ConfigID  string `json:"configId"`
	Value     string `json:"value"`
}

// A SetConfigResponse holds every option of the session.
type SetConfigResponse struct {
	ConfigOptions []ConfigOption `json:"configOptions"`
}
