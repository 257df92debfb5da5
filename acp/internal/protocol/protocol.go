// Package protocol holds the wire types of version 1 of the Agent Client Protocol,
// for both directions. It has only the fields in use, and decoding passes over
// any other field or kind.
package protocol

// Version is the version of the protocol that these types speak.
const Version = 1

// Methods of the agent.
const (
	MethodInitialize      = "initialize"
	MethodAuthenticate    = "authenticate"
	MethodNewSession      = "session/new"
	MethodLoadSession     = "session/load"
	MethodResumeSession   = "session/resume"
	MethodListSessions    = "session/list"
	MethodCloseSession    = "session/close"
	MethodSetMode         = "session/set_mode"
	MethodSetConfigOption = "session/set_config_option"
	MethodPrompt          = "session/prompt"
	MethodCancel          = "session/cancel"
	MethodCancelRequest   = "$/cancel_request"
	// MethodSteer is an extension, offered through Meta.Steering.
	MethodSteer = "_session/steering"
)

// Methods of the client.
const (
	MethodUpdate            = "session/update"
	MethodRequestPermission = "session/request_permission"
)

// Error codes.
const (
	CodeInvalidRequest = -32600
	CodeInvalidParams  = -32602
	CodeInternal       = -32603
	CodeAuthRequired   = -32000
	CodeNotFound       = -32002
	CodeCancelled      = -32800
)

// Present is a capability that is offered by being there.
type Present = *struct{}

// Empty is a result with nothing to say.
type Empty struct{}

// An Implementation names a client or an agent.
type Implementation struct {
	Name    string `json:"name"`
	Title   string `json:"title,omitempty"`
	Version string `json:"version"`
}

// InitializeRequest opens a connection.
type InitializeRequest struct {
	ProtocolVersion    int                `json:"protocolVersion"`
	ClientCapabilities ClientCapabilities `json:"clientCapabilities"`
	ClientInfo         Implementation     `json:"clientInfo,omitzero"`
}

// ClientCapabilities are what an agent may send beyond the basics.
type ClientCapabilities struct {
	Session ClientSessionCapabilities `json:"session,omitzero"`
}

// ClientSessionCapabilities are the optional updates that a client takes.
type ClientSessionCapabilities struct {
	Notices Present `json:"notices,omitempty"`
}

// InitializeResponse says what the agent can do.
type InitializeResponse struct {
	ProtocolVersion   int               `json:"protocolVersion"`
	AgentCapabilities AgentCapabilities `json:"agentCapabilities"`
	AuthMethods       []AuthMethod      `json:"authMethods,omitzero"`
	AgentInfo         Implementation    `json:"agentInfo,omitzero"`
	Meta              Meta              `json:"_meta,omitzero"`
}

// AgentCapabilities are what a client may ask for beyond the basics.
type AgentCapabilities struct {
	LoadSession bool                `json:"loadSession"`
	Prompt      PromptCapabilities  `json:"promptCapabilities"`
	MCP         MCPCapabilities     `json:"mcpCapabilities"`
	Session     SessionCapabilities `json:"sessionCapabilities"`
}

// PromptCapabilities are the blocks allowed besides text and resource links.
type PromptCapabilities struct {
	Image           bool `json:"image"`
	EmbeddedContext bool `json:"embeddedContext"`
}

// MCPCapabilities are the transports allowed besides stdio.
type MCPCapabilities struct {
	HTTP bool `json:"http"`
}

// SessionCapabilities are the optional methods and fields of sessions.
type SessionCapabilities struct {
	List         Present `json:"list,omitempty"`
	Resume       Present `json:"resume,omitempty"`
	Close        Present `json:"close,omitempty"`
	SystemPrompt Present `json:"systemPrompt,omitempty"`

	AdditionalDirectories Present `json:"additionalDirectories,omitempty"`
}

// An AuthMethod is a way to log in. Type "terminal" means running the agent's
// command with Args added.
type AuthMethod struct {
	Type        string   `json:"type,omitempty"`
	ID          string   `json:"id"`
	Name        string   `json:"name"`
	Description string   `json:"description,omitempty"`
	Args        []string `json:"args,omitempty"`
}

// An AuthenticateRequest names an AuthMethod.
type AuthenticateRequest struct {
	MethodID string `json:"methodId"`
}
