package protocol

// A PromptRequest starts a turn or, with MethodSteer, joins one.
type PromptRequest struct {
	SessionID string         `json:"sessionId"`
	Prompt    []ContentBlock `json:"prompt"`
	Meta      Meta           `json:"_meta,omitzero"`
}

// The ways in which a turn ends. One that fails ends with an error instead.
const (
	StopEndTurn         = "end_turn"
	StopMaxTokens       = "max_tokens"
	StopMaxTurnRequests = "max_turn_requests"
	StopRefusal         = "refusal"
	StopCancelled       = "cancelled"
)

// A PromptResponse ends a turn.
type PromptResponse struct {
	StopReason string `json:"stopReason"`
	// Usage is only in the unstable schema, but agents commonly send it.
	Usage *Usage `json:"usage,omitempty"`
}

// Usage counts the tokens of a turn. InputTokens leaves out the cached ones.
type Usage struct {
	TotalTokens       int64  `json:"totalTokens"`
	InputTokens       int64  `json:"inputTokens"`
	OutputTokens      int64  `json:"outputTokens"`
	ThoughtTokens     *int64 `json:"thoughtTokens,omitempty"`
	CachedReadTokens  *int64 `json:"cachedReadTokens,omitempty"`
	CachedWriteTokens *int64 `json:"cachedWriteTokens,omitempty"`
}

// A SteerResponse has the Outcome "injected" or "promptRequired".
type SteerResponse struct {
	Outcome string `json:"outcome"`
}

// Types of ContentBlock.
const (
	BlockText         = "text"
	BlockImage        = "image"
	BlockResourceLink = "resource_link"
	BlockResource     = "resource"
)

// A ContentBlock is a piece of a message. Type says which fields are set, and an
// empty text is not valid on the wire.
type ContentBlock struct {
	Type     string    `json:"type"`
	Text     string    `json:"text,omitempty"`
	Data     []byte    `json:"data,omitempty"`
	MimeType string    `json:"mimeType,omitempty"`
	Name     string    `json:"name,omitempty"`
	URI      string    `json:"uri,omitempty"`
	Resource *Resource `json:"resource,omitempty"`
}

// Text returns a block of text.
func Text(text string) ContentBlock { return ContentBlock{Type: BlockText, Text: text} }

// Image returns a block that holds a picture.
func Image(mimeType string, data []byte) ContentBlock {
	return ContentBlock{Type: BlockImage, MimeType: mimeType, Data: data}
}

// A Resource is context that travels with a prompt, as Text or as a Blob.
type Resource struct {
	URI      string `json:"uri"`
	MimeType string `json:"mimeType,omitempty"`
	Text     string `json:"text,omitempty"`
	Blob     []byte `json:"blob,omitempty"`
}

// A PermissionRequest asks a person whether a tool call may run.
type PermissionRequest struct {
	SessionID string             `json:"sessionId"`
	ToolCall  ToolCall           `json:"toolCall"`
	Options   []PermissionOption `json:"options"`
}

// Kinds of PermissionOption.
const (
	AllowOnce    = "allow_once"
	AllowAlways  = "allow_always"
	RejectOnce   = "reject_once"
	RejectAlways = "reject_always"
)

// A PermissionOption is an answer that a person may give.
type PermissionOption struct {
	ID   string `json:"optionId"`
	Name string `json:"name"`
	Kind string `json:"kind"`
}

// A PermissionResponse answers a PermissionRequest.
type PermissionResponse struct {
	Outcome PermissionOutcome `json:"outcome"`
}

// Values of PermissionOutcome.Outcome.
const (
	OutcomeSelected  = "selected"
	OutcomeCancelled = "cancelled"
)

// A PermissionOutcome has an OptionID if one was selected.
type PermissionOutcome struct {
	Outcome  string `json:"outcome"`
	OptionID string `json:"optionId,omitempty"`
}
