package seam

import (
	"slices"
	"strings"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
)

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
}

// DefaultSettings returns the limits that hold when none is configured.
func DefaultSettings() Settings {
	return Settings{MaxDepth: 1, MaxActiveSubagents: 8, MaxProcesses: 64}
}

// A ProviderStatus describes a backend to its users.
type ProviderStatus struct {
	Name  string `json:"name"`
	Kind  string `json:"kind"`
	Ready bool   `json:"ready"`
	// Unprobed is set while the capabilities await Service.Describe.
	Unprobed bool `json:"unprobed,omitempty"`
	// Detail says why the provider is not ready, and the remedy.
	Detail       string            `json:"detail,omitempty"`
	Capabilities Capabilities      `json:"capabilities"`
	Caveats      map[Caveat]string `json:"caveats,omitempty"`
}

// Register adds a backend.
func (s *Service) Register(backend Backend) error {
	if backend.Name == "" || backend.Provider == nil {
		return Errorf(CodeInvalidRequest, "a backend needs a name and a provider")
	}
	configured, err := s.configured()
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if slices.ContainsFunc(slices.Concat(s.registered, configured.Backends), named(backend.Name)) {
		return Errorf(CodeDuplicateProvider, "there is already a provider %q; remove it, or choose another name", backend.Name)
	}
	s.registered = append(s.registered, backend)
	return nil
}

// Remove takes away a registered backend. Its running children go on.
func (s *Service) Remove(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.registered = slices.DeleteFunc(s.registered, named(name))
}

// Providers lists the backends. It starts none.
func (s *Service) Providers() ([]ProviderStatus, error) {
	settings, err := s.settings()
	if err != nil {
		return nil, err
	}
	statuses := []ProviderStatus{}
	for _, backend := range settings.Backends {
		description := backend.describe(s.options.Env)
		status := ProviderStatus{Name: backend.Name, Kind: description.Kind, Ready: true, Unprobed: description.Unprobed, Capabilities: description.Capabilities, Caveats: description.Caveats}
		if description.Unready != nil {
			status.Ready, status.Detail = false, description.Unready.Error()
		}
		status.Capabilities.Permissions = append([]Permission{}, status.Capabilities.Permissions...)
		statuses = append(statuses, status)
	}
	return statuses, nil
}

func (s *Service) configured() (Settings, error) {
	if s.options.Settings == nil {
		return DefaultSettings(), nil
	}
	return s.options.Settings()
}

// settings returns the configured settings with the registered backends added.
func (s *Service) settings() (Settings, error) {
	settings, err := s.configured()
	s.mu.Lock()
	defer s.mu.Unlock()
	settings.Backends = slices.Concat(s.registered, settings.Backends)
	return settings, err
}

func (s Settings) backend(name string) (Backend, error) {
	if i := slices.IndexFunc(s.Backends, named(name)); i >= 0 {
		return s.Backends[i], nil
	}
	return Backend{}, Errorf(CodeNoProvider, "there is no provider %q; the providers are: %s", name, s.names(func(Backend) bool { return true }))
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

func named(name string) func(Backend) bool {
	return func(backend Backend) bool { return backend.Name == name }
}

// callerEnv is the caller's environment as the backend's configuration changes
// it, with the credentials still in.
func (b Backend) callerEnv(env []string) []string {
	return environ.Policy{Pass: []string{"*"}, Drop: b.DropEnv, Set: b.Env}.Apply(env)
}

func (b Backend) describe(env []string) Description { return b.Provider.Describe(b.callerEnv(env)) }

func (b Backend) policy(description Description) environ.Policy {
	return environ.Policy{Own: description.Credentials, Pass: b.PassEnv, Drop: b.DropEnv, Set: b.Env}
}
