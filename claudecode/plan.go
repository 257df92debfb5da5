package claudecode

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/dsh-gateway/dsh-gateway/internal/adapter/instructions"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/rules"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// An object is a JSON object in the SDK's vocabulary.
type object = map[string]any

// A plan is a Spec in the SDK's terms: the argument of the sidecar's start.
type plan struct {
	Options sdkOptions `json:"options"`
	Server  object     `json:"server,omitempty"`
	Hooks   object     `json:"hooks,omitempty"`

	// notices tell the user what the session has to do without.
	notices []string
	// commandsAsk is set if approvals stand in for the sandbox.
	commandsAsk bool
}

// sdkOptions is the part of the SDK's Options that a plan sets.
type sdkOptions struct {
	Executable             string            `json:"pathToClaudeCodeExecutable,omitempty"`
	Cwd                    string            `json:"cwd"`
	Env                    map[string]string `json:"env"`
	SessionID              string            `json:"sessionId,omitempty"`
	Resume                 string            `json:"resume,omitempty"`
	ForkSession            bool              `json:"forkSession,omitempty"`
	ResumeSessionAt        string            `json:"resumeSessionAt,omitempty"`
	PersistSession         bool              `json:"persistSession"`
	Model                  string            `json:"model,omitempty"`
	Effort                 string            `json:"effort,omitempty"`
	SystemPrompt           systemPrompt      `json:"systemPrompt"`
	OutputFormat           object            `json:"outputFormat,omitempty"`
	Tools                  []string          `json:"tools"`
	MCPServers             object            `json:"mcpServers"`
	Plugins                []object          `json:"plugins,omitempty"`
	PermissionMode         string            `json:"permissionMode"`
	Settings               object            `json:"settings"`
	SettingsDelivery       string            `json:"settingsDelivery"`
	SettingSources         []string          `json:"settingSources"`
	StrictMCPConfig        bool              `json:"strictMcpConfig"`
	VerbatimPrompts        bool              `json:"verbatimPrompts"`
	IncludePartialMessages bool              `json:"includePartialMessages"`
}

type systemPrompt struct {
	Type   string `json:"type"`
	Preset string `json:"preset"`
	Append string `json:"append,omitempty"`
	// Snapshot, unless false, makes a resume keep the first prompt.
	Snapshot *bool `json:"snapshot,omitempty"`
}

func (s *systemPrompt) add(text string) { s.Append = strings.TrimSpace(s.Append + "\n\n" + text) }

var effortLevels = []string{"low", "medium", "high", "xhigh", "max"}

func newPlan(spec driver.Spec, executable string) (*plan, error) {
	p := &plan{Hooks: object{}, Options: sdkOptions{
		Executable:     executable,
		Cwd:            spec.Workspace,
		PersistSession: spec.Persist,
		SystemPrompt:   systemPrompt{Type: "preset", Preset: "claude_code"},
		Tools:          offeredTools(spec),
		MCPServers:     mcpServers(spec.MCPServers),
		PermissionMode: permissionMode(spec),
		// Settings can hold secrets, so they go over standard input.
		SettingsDelivery: "initialize",
		SettingSources:   []string{},
		StrictMCPConfig:  spec.Permission != driver.FullAccess || spec.Filter.Allow != nil || len(spec.UserServers) > 0,
		// Otherwise /name runs a command, and @path reads any file. A root's messages say so one by one.
		VerbatimPrompts:        !spec.Root,
		IncludePartialMessages: true,
	}}
	if spec.Root { // Only a hook learns where the shell stands, which an answer for the session depends on.
		p.Hooks["PreToolUse"] = object{}
	}
	if err := p.setConversation(spec); err != nil {
		return nil, err
	}
	restrictions, err := rules.Read(spec)
	if err != nil {
		return nil, err
	}
	if err := p.setSettings(spec, restrictions); err != nil {
		return nil, err
	}
	if err := p.addUserServers(spec); err != nil {
		return nil, err
	}
	if spec.Root || isFork(spec) {
		p.Options.SystemPrompt.Snapshot = new(false)
	}
	if spec.Root && spec.Permission != driver.FullAccess {
		if err := p.addUserFiles(spec); err != nil {
			return nil, err
		}
	}
	files, notices := instructions.Load(spec, restrictions, instructions.Native{User: spec.Permission == driver.FullAccess})
	p.notices = slices.Concat(p.notices, notices, restrictions.Notices(enforced))
	p.Options.SystemPrompt.add(files)
	p.Options.SystemPrompt.add(spec.Instructions)
	if len(spec.Tools) > 0 {
		// The longest delay that a JavaScript timer can hold is 24 days.
		p.Server = object{"type": "sdk", "name": gatewayServer, "timeout": math.MaxInt32}
	}
	if len(spec.Schema) > 0 {
		return p, p.setSchema(spec.Schema)
	}
	return p, nil
}

func (p *plan) setConversation(spec driver.Spec) error {
	o := &p.Options
	o.Model, o.Effort = spec.Model, spec.Effort
	switch was := spec.Resume; {
	case spec.Fork != nil:
		if err := o.forkFrom(spec.Fork); err != nil {
			return err
		}
	case was == nil:
		o.SessionID = uuid.NewString()
	default:
		if err := checkSessionID(was.ID); err != nil {
			return err
		}
		o.Resume = was.ID
		// An alias may have moved since, but only a root's person chooses anew.
		if !spec.Root || o.Model == "" || o.Model == was.Model {
			o.Model, o.Effort = cmp.Or(was.Model, o.Model), cmp.Or(o.Effort, was.Effort)
		}
	}
	if o.Effort != "" && !slices.Contains(effortLevels, o.Effort) {
		return driver.Errorf(driver.CodeUnsupportedCapability, "Claude Code has no effort %q; use one of %s", o.Effort, strings.Join(effortLevels, ", "))
	}
	return nil
}

// checkSessionID refuses what Claude Code would take for a title to search for.
func checkSessionID(id string) error {
	if uuid.Validate(id) != nil {
		return fmt.Errorf("%q is not the id of a Claude Code session", id)
	}
	return nil
}

func (p *plan) setSettings(spec driver.Spec, restrictions *rules.Set) error {
	user, err := readUserSettings(spec.Env)
	if err != nil {
		return err
	}
	if spec.Fork != nil {
		p.Options.Model = cmp.Or(spec.Model, usualModel(spec.Env, user))
	}
	spec.Hidden = slices.Concat(spec.Hidden, restrictions.Withheld())
	hidden := hiddenVariables(spec, user)
	if p.Options.Env, err = p.environment(spec, user, hidden); err != nil {
		return err
	}
	settings := object{}
	if spec.Permission == driver.FullAccess {
		p.Options.SettingSources = []string{"user"}
	} else {
		settings = user.harmless()
		confine(settings, spec, hidden)
	}
	// Files of settings beat the process's environment, and this beats them.
	settings["env"] = p.Options.Env
	p.Options.Settings = settings
	return restrict(settings, spec, restrictions)
}

// A setup is what Claude Code made of a plan.
type setup struct {
	Version  string        `json:"version"`
	Models   []modelInfo   `json:"models"`
	Commands []commandInfo `json:"commands"`
	Applied  struct {
		Model  string `json:"model"`
		Effort string `json:"effort"`
	} `json:"applied"`
	Effective struct {
		Sandbox sandboxSettings `json:"sandbox"`
	} `json:"effective"`
}

// check refuses a setup in which Claude Code quietly departed from the plan.
func (p *plan) check(spec driver.Spec, got setup) error {
	switch asked, applied := p.Options.Effort, got.Applied; {
	case asked != "" && applied.Effort == "":
		return driver.Errorf(driver.CodeUnsupportedCapability, "Claude Code sends no effort to the model %s; leave the effort out, or choose another model", applied.Model)
	case asked != "" && applied.Effort != asked:
		return driver.Errorf(driver.CodeUnsupportedCapability, "Claude Code would run the model %s at effort %q, not %q; ask for that, or choose another model",
			applied.Model, applied.Effort, asked)
	case sandboxed(spec) && !p.commandsAsk && !got.Effective.Sandbox.holds(spec):
		return driver.Errorf(driver.CodeUnsupportedCapability, "this machine's managed settings let Claude Code's commands leave the sandbox, so %s cannot be enforced; %s",
			spec.Permission, withoutShell)
	}
	return nil
}

func (p *plan) conversation(spec driver.Spec, got setup) driver.Conversation {
	c := driver.Conversation{ID: cmp.Or(p.Options.SessionID, p.Options.Resume), Model: got.Applied.Model, Effort: got.Applied.Effort}
	c.Runtime = strings.TrimSpace("Claude Code " + got.Version)
	if isFork(spec) {
		c.State = forkedState
	}
	if p.Options.PersistSession {
		c.Reopen = []string{cmp.Or(p.Options.Executable, "claude"), "--resume", c.ID}
	}
	return c
}
