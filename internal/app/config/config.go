// Package config reads the gateway's configuration: built-in rows, then those of a
// project that a person has trusted, then config.yaml, then the bundles of a profile,
// merged key by key.
package config

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/invopop/jsonschema"

	"github.com/dsh-gateway/dsh-gateway/internal/adapter/inprocess"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// FileName is the configuration's name in the gateway's home.
const FileName = "config.yaml"

// The kinds of provider.
const (
	KindACP        = "acp"
	KindCodex      = "codex"
	KindClaudeCode = "claude-code"
	KindDshSDK     = "dsh-sdk"
	KindSpawn      = "spawn"
	KindFork       = "fork"
	KindRemote     = "remote"
)

// Config is the effective configuration. The struct tags give both the keys and
// the JSON Schema, and the loader enforces their enum and minimum.
type Config struct {
	MaxDepth           int                   `json:"maxDepth" jsonschema:"minimum=0" jsonschema_description:"How deep delegation may go. 0 forbids it."`
	MaxActiveSubagents int                   `json:"maxActiveSubagents" jsonschema:"minimum=1" jsonschema_description:"How many continuable children may be live at once for one caller, such as you in one directory or one host, counting their descendants."`
	MaxProcesses       int                   `json:"maxProcesses" jsonschema:"minimum=1" jsonschema_description:"How many children may be live at once, in all."`
	Wake               bool                  `json:"wake" jsonschema_description:"Wakes Claude Code or Codex when a background child has news. The default is true."`
	OnSettle           []string              `json:"onSettle,omitempty" jsonschema_description:"A program and its arguments, to run whenever a child at the top of a tree has settled."`
	Providers          map[string]Provider   `json:"providers,omitempty" jsonschema_description:"Runtimes by name. A row with a built-in name changes only the keys that it gives."`
	Tools              map[string]Tool       `json:"tools,omitempty" jsonschema_description:"The delegation tools that a model sees, by name."`
	Projects           map[string]ProjectRow `json:"projects,omitempty" jsonschema_description:"What you set for a checkout over its .dsh-gateway.yaml, by the checkout's path."`
	Profiles           map[string][]string   `json:"profiles,omitempty" jsonschema_description:"Bundle files that --profile NAME lays over this file, in order."`

	places map[string]string // where each key was last given, by its dotted path
	// These are what it was loaded with.
	home, profile string
	env           []string
}

// A Provider is one row of providers.
type Provider struct {
	Kind     string   `json:"kind,omitempty" jsonschema:"enum=codex,enum=claude-code,enum=dsh-sdk,enum=acp,enum=spawn,enum=fork,enum=remote" jsonschema_description:"The adapter."`
	Disabled bool     `json:"disabled,omitempty" jsonschema_description:"Removes the row."`
	Command  []string `json:"command,omitempty" jsonschema_description:"The runtime's program and arguments, instead of the usual ones."`
	ModelOptions
	Env            map[string]string `json:"env,omitempty" jsonschema_description:"Variables to set for the runtime."`
	PassEnv        []string          `json:"passEnv,omitempty" jsonschema_description:"Variables to let through although they look like credentials. * is a wildcard."`
	DropEnv        []string          `json:"dropEnv,omitempty" jsonschema_description:"Variables to remove. * is a wildcard."`
	StartTimeout   Duration          `json:"startTimeout,omitempty" jsonschema_description:"How long the runtime may take to start. The default is 1m."`
	SilenceTimeout Duration          `json:"silenceTimeout,omitempty" jsonschema_description:"How long a turn may go without an event. The default is 15m."`
	ShellTool      string            `json:"shellTool,omitempty" jsonschema_description:"The name of the runtime's tool that runs commands, if conform does not find it."`

	// These are for the kind acp alone.
	Preset       string            `json:"preset,omitempty" jsonschema:"enum=opencode,enum=gemini,enum=codex-acp,enum=claude-agent-acp" jsonschema_description:"The known ACP agent that this row runs."`
	Modes        map[string]string `json:"modes,omitempty" jsonschema_description:"For each permission level that an ACP agent enforces, the id of its mode that does so."`
	Capabilities map[string]bool   `json:"capabilities,omitempty" jsonschema_description:"What an ACP agent can or cannot do, where its handshake does not tell."`
	AuthMethod   string            `json:"authMethod,omitempty" jsonschema_description:"The id of the method with which to authenticate an ACP agent before each session."`
	Confine      bool              `json:"confine,omitempty" jsonschema_description:"Run the whole ACP agent in the gateway's sandbox, which then enforces read-only and workspace-write."`
	StateNames   []string          `json:"stateNames,omitempty" jsonschema_description:"The names of a confined agent's own directories in your home, such as .acme, if they are not named after its command."`

	// These are for the kind remote alone.
	Provider  string   `json:"provider,omitempty" jsonschema_description:"The name of the provider on the far machine."`
	SendFiles []string `json:"sendFiles,omitempty" jsonschema_description:"Ignored files to send to the far machine too, as patterns of a .gitignore."`

	// Options are for a kind that [AddKind] has added.
	Options map[string]string `json:"options,omitempty" jsonschema_description:"The settings of a kind that a Go program has added to the gateway."`

	InProcessOptions
	// Endpoints are what a row of the kind spawn or fork can reach.
	Endpoints inprocess.Endpoints `json:"-"`
}

// InProcessOptions are the keys for the kinds spawn and fork alone.
type InProcessOptions struct {
	BaseURL       string          `json:"baseURL,omitempty" jsonschema_description:"The address of a server that speaks Chat Completions, up to /chat/completions."`
	APIKeyEnv     string          `json:"apiKeyEnv,omitempty" jsonschema_description:"The variable that holds the key for baseURL. Without it, no key is sent."`
	Shell         inprocess.Shell `json:"shell,omitempty" jsonschema:"enum=local,enum=sandbox" jsonschema_description:"Where commands run. The default is sandbox below full access."`
	MaxSteps      int             `json:"maxSteps,omitempty" jsonschema:"minimum=1" jsonschema_description:"The most responses of the model in one turn. The default is 1000."`
	AutoReview    bool            `json:"autoReview,omitempty" jsonschema_description:"Has a reviewer model vet each call that acts."`
	ReviewerModel string          `json:"reviewerModel,omitempty" jsonschema_description:"The reviewer's model, on the child's endpoint. The default is the child's own."`
}

// A Tool is one row of tools.
type Tool struct {
	Provider       string          `json:"provider,omitempty" jsonschema_description:"The provider that runs the child."`
	Disabled       bool            `json:"disabled,omitempty" jsonschema_description:"Removes the row."`
	Description    string          `json:"description,omitempty" jsonschema_description:"What the delegating model is told of the tool."`
	Mode           seam.Mode       `json:"mode,omitempty" jsonschema:"enum=one-shot,enum=continuable" jsonschema_description:"Whether the child takes more messages. The default is one-shot."`
	Persona        string          `json:"persona,omitempty" jsonschema_description:"Text added to the child's system prompt."`
	Permission     seam.Permission `json:"permission,omitempty" jsonschema:"enum=read-only,enum=workspace-write,enum=danger-full-access" jsonschema_description:"What the child may do. The default is read-only."`
	MaxPermission  seam.Permission `json:"maxPermission,omitempty" jsonschema:"enum=read-only,enum=workspace-write,enum=danger-full-access" jsonschema_description:"The most that a model may ask for. The default is permission."`
	Network        bool            `json:"network,omitempty" jsonschema_description:"Lets the commands of a workspace-write child reach the network."`
	ToolFilter     seam.ToolFilter `json:"toolFilter,omitzero" jsonschema_description:"Tools to allow or deny: shell, read, edit, web, or native names."`
	MaxDepth       *int            `json:"maxDepth,omitempty" jsonschema:"minimum=0" jsonschema_description:"Replaces the global maxDepth at a root, and can only tighten it below."`
	NoInstructions bool            `json:"noInstructions,omitempty" jsonschema_description:"Leaves out the workspace's AGENTS.md and CLAUDE.md."`
	AutoReview     bool            `json:"autoReview,omitempty" jsonschema_description:"Has a reviewer model vet each call that acts. For spawn and fork."`
	Timeout        Duration        `json:"timeout,omitempty" jsonschema_description:"How long each of the child's turns may take."`
	Worktree       bool            `json:"worktree,omitempty" jsonschema_description:"Has the child always work in a copy of the git checkout."`
	Setup          *string         `json:"setup,omitempty" jsonschema_description:"A shell command that prepares the child's worktree before the first turn."`
	Verify         *string         `json:"verify,omitempty" jsonschema_description:"A shell command that checks each completed turn. A failure goes back to the child."`
	VerifyAttempts int             `json:"verifyAttempts,omitempty" jsonschema:"minimum=1" jsonschema_description:"The most checks in one turn. The default is 3."`
	AddDirs        []string        `json:"addDirs,omitzero" jsonschema_description:"More directories that a workspace-write child may write in."`
	PassEnv        []string        `json:"passEnv,omitempty" jsonschema_description:"Variables to let through although they look like credentials."`
	Agent          string          `json:"agent,omitempty" jsonschema_description:"The agent file that gives the persona, model, effort and tools."`
	MCPServers     []string        `json:"mcpServers,omitempty" jsonschema_description:"Those of your own MCP servers that the child gets, by name."`
	WaitForQuota   Duration        `json:"waitForQuota,omitempty" jsonschema_description:"How long a turn may wait for a rate limit to lift."`
	Fallback       []string        `json:"fallback,omitempty" jsonschema_description:"The providers to try in turn at a rate limit or quota, unless the child has already acted."`
	BudgetTokens   int             `json:"budgetTokens,omitempty" jsonschema:"minimum=1" jsonschema_description:"Stops the child and its descendants once they have spent more tokens than this."`
	ModelOptions

	// BuiltIn marks the row that each provider gets.
	BuiltIn bool `json:"-"`
	// Shared marks a row of a project's.
	Shared bool `json:"-"`
}

// ModelOptions are the keys that providers and tools share.
type ModelOptions struct {
	Model           string `json:"model,omitempty" jsonschema_description:"The model, by its runtime's name for it."`
	ModelProvider   string `json:"modelProvider,omitempty" jsonschema_description:"Which of the runtime's model endpoints to use."`
	Effort          string `json:"effort,omitempty" jsonschema_description:"The reasoning effort, by its runtime's name for it."`
	MaxOutputTokens int    `json:"maxOutputTokens,omitempty" jsonschema:"minimum=1" jsonschema_description:"The most tokens in one model response."`
}

// A Duration is written as in 90s or 1h30m.
type Duration time.Duration

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) { return []byte(time.Duration(d).String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	if err != nil || parsed <= 0 {
		return fmt.Errorf("must be a length of time such as 30s or 10m, not %q", text)
	}
	*d = Duration(parsed)
	return nil
}

// JSONSchema describes a Duration to the schema's generator.
func (Duration) JSONSchema() *jsonschema.Schema {
	return &jsonschema.Schema{Type: "string", Pattern: `^([0-9.]+(ns|us|µs|ms|s|m|h))+$`}
}

// Schema returns the JSON Schema of config.yaml and of bundles.
func Schema() ([]byte, error) {
	reflector := jsonschema.Reflector{Anonymous: true, ExpandedStruct: true, RequiredFromJSONSchemaTags: true}
	schema := reflector.Reflect(&Config{})
	kind, _ := schema.Definitions["Provider"].Properties.Get("kind")
	for _, name := range addedKinds() {
		kind.Enum = append(kind.Enum, name)
	}
	schema.Title = "dsh-gateway configuration"
	return json.MarshalIndent(schema, "", "  ")
}

// An Error is a fault in the configuration.
type Error struct {
	// Place is a file, with a line and a column where they are known.
	Place   string
	Message string
}

func (e *Error) Error() string { return e.Place + ": " + e.Message }

// Unwrap makes it the same refusal at every door.
func (e *Error) Unwrap() error { return &seam.Error{Code: seam.CodeInvalidRequest, Message: e.Error()} }

// Errorf returns an error that points at the key with the given dotted path.
func (c *Config) Errorf(path, format string, args ...any) error {
	place, ok := c.places[path]
	if !ok {
		place = FileName
	}
	return &Error{Place: place, Message: path + ": " + fmt.Sprintf(format, args...)}
}

// Mentions reports whether a file gives the key with this dotted path.
func (c *Config) Mentions(path string) bool { return c.places[path] != "" }
