package plan

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/core/task"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// A Backend is a Provider under a name, with its configuration. Several may
// share a kind.
type Backend struct {
	Name     string
	Provider driver.Provider

	// These apply where a Request leaves them empty.
	Model           string
	ModelProvider   string
	Effort          string
	MaxOutputTokens int
	AutoReview      bool

	// Env sets variables for the runtime. PassEnv lets variables through that
	// look like credentials, and DropEnv removes others; both hold path.Match
	// patterns.
	Env     map[string]string
	PassEnv []string
	DropEnv []string

	// StartTimeout bounds the time for the runtime to open, and to accept a turn.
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
	// Profile names these settings. A child is resumed only under the profile
	// that it was started with, since that shapes its environment.
	Profile string
	// Backends stand beside those given to Service.Register.
	Backends []Backend
	// Project, unless nil, returns the defaults for a child that is to work in dir. For
	// work in a worktree, dir is in the checkout that it was copied from.
	Project func(dir string) Project
	// Recall, unless nil, reads a host's conversation for a fork: whole messages, and the
	// tool calls that have their results. call is as in Caller.In.
	Recall func(ctx context.Context, conversation, call string) ([]driver.Event, error)
	// OnSettle, unless nil, is called by the owner of a child at the top of a tree, once
	// that has settled. Closing the owner waits for it.
	OnSettle func(driver.Result)
}

// DefaultSettings returns the limits that hold when none is configured.
func DefaultSettings() Settings {
	return Settings{MaxDepth: 1, MaxActiveSubagents: 8, MaxProcesses: 64}
}

// Check reports whether the provider could run the request, whoever asked and
// whatever its prompt and workspace. It starts nothing.
func (s Settings) Check(request task.Request, env []string) error {
	_, err := New(s, request, env)
	return err
}

// Find returns the backend with this name.
func Find(s Settings, name string) (Backend, error) {
	if i := slices.IndexFunc(s.Backends, func(b Backend) bool { return b.Name == name }); i >= 0 {
		return s.Backends[i], nil
	}
	return Backend{}, driver.Errorf(driver.CodeNoProvider, "there is no provider %q; the providers are: %s", name, s.names(func(Backend) bool { return true }))
}

// names lists the backends that pass the test, for a message.
func (s Settings) names(test func(Backend) bool) string {
	var names []string
	for _, backend := range s.Backends {
		if test(backend) {
			names = append(names, backend.Name)
		}
	}
	if names == nil {
		return "none"
	}
	return strings.Join(names, ", ")
}

// CallerEnv is the caller's environment as the backend's configuration changes
// it, with the credentials still in.
func CallerEnv(b Backend, env []string) []string {
	return environ.Policy{Pass: []string{"*"}, Drop: b.DropEnv, Set: b.Env}.Apply(env)
}

// Describe returns what the backend can do for a caller with this environment.
func Describe(b Backend, env []string) driver.Description {
	return b.Provider.Describe(CallerEnv(b, env))
}

// Variables returns the policy on what the backend's runtime gets of the environment.
func Variables(b Backend, description driver.Description) environ.Policy {
	return environ.Policy{Own: description.Credentials, Pass: b.PassEnv, Drop: b.DropEnv, Set: b.Env}
}
