package seam

import "time"

// A Backend is a Provider under a name, with its configuration. Several may
// share a kind.
type Backend struct {
	Name     string
	Provider Provider

	// These apply where a Request leaves them empty.
	Model           string
	ModelProvider   string
	Effort          string
	MaxOutputTokens int

	// Env sets variables for the runtime. PassEnv lets variables through that
	// look like credentials, and DropEnv removes others; both hold path.Match
	// patterns.
	Env     map[string]string
	PassEnv []string
	DropEnv []string

	// StartTimeout bounds the time until the runtime accepts its first turn.
	// The default is a minute.
	StartTimeout time.Duration
	// SilenceTimeout bounds the time between two events of a turn. It is paused
	// while the child waits for its children or a person. The default is 15 minutes.
	SilenceTimeout time.Duration
}

// Settings are the limits and backends in force.
type Settings struct {
	// MaxDepth caps delegation where a Request sets no cap. Zero forbids it.
	MaxDepth int
	// MaxActiveSubagents bounds the live continuable children of one tree.
	MaxActiveSubagents int
	// MaxProcesses bounds all live children.
	MaxProcesses int
	// Backends stand beside those given to Service.Register.
	Backends []Backend
}

// DefaultSettings returns the limits that hold when none is configured.
func DefaultSettings() Settings {
	return Settings{MaxDepth: 1, MaxActiveSubagents: 8, MaxProcesses: 64}
}
