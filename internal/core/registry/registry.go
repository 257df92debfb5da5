// Package registry holds the named backends. It finds out what they can do, and
// installs and examines their runtimes.
package registry

import (
	"io"
	"slices"
	"sync"

	"github.com/dsh-gateway/dsh-gateway/internal/core/plan"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// Config is what a Registry is made from.
type Config struct {
	// Settings returns the configured ones, and may be nil.
	Settings func() (plan.Settings, error)
	// Env is the environment that children's are made from.
	Env []string
	// Progress receives lines of text while a runtime is being installed.
	Progress io.Writer
	// Inside is the id of the child that this process was started in, or "".
	Inside string
}

// A Registry is safe for concurrent use.
type Registry struct {
	config Config

	mu         sync.Mutex
	registered []plan.Backend
}

// New returns a registry with only the configured backends.
func New(config Config) *Registry { return &Registry{config: config} }

// A ProviderStatus describes a backend to its users.
type ProviderStatus struct {
	Name  string `json:"name"`
	Kind  string `json:"kind"`
	Ready bool   `json:"ready"`
	// Unprobed is set while the capabilities await Service.Describe.
	Unprobed bool `json:"unprobed,omitempty"`
	// Detail says why the provider is not ready, and the remedy.
	Detail       string                   `json:"detail,omitempty"`
	Capabilities driver.Capabilities      `json:"capabilities"`
	Caveats      map[driver.Caveat]string `json:"caveats,omitempty"`
}

// Register adds a backend.
func (r *Registry) Register(backend plan.Backend) error {
	if backend.Name == "" || backend.Provider == nil {
		return driver.Errorf(driver.CodeInvalidRequest, "a backend needs a name and a provider")
	}
	configured, err := r.configured()
	if err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if slices.ContainsFunc(slices.Concat(r.registered, configured.Backends), named(backend.Name)) {
		return driver.Errorf(driver.CodeDuplicateProvider, "there is already a provider %q; remove it, or choose another name", backend.Name)
	}
	r.registered = append(r.registered, backend)
	return nil
}

// Remove takes away a registered backend. Its running children go on.
func (r *Registry) Remove(name string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.registered = slices.DeleteFunc(r.registered, named(name))
}

// Providers lists the backends. It starts none.
func (r *Registry) Providers() ([]ProviderStatus, error) {
	settings, err := r.Settings()
	if err != nil {
		return nil, err
	}
	statuses := []ProviderStatus{}
	for _, backend := range settings.Backends {
		description := plan.Describe(backend, r.config.Env)
		status := ProviderStatus{Name: backend.Name, Kind: description.Kind, Ready: true, Unprobed: description.Unprobed, Capabilities: description.Capabilities, Caveats: description.Caveats}
		if description.Unready != nil {
			status.Ready, status.Detail = false, description.Unready.Error()
		}
		status.Capabilities.Permissions = append([]driver.Permission{}, status.Capabilities.Permissions...)
		statuses = append(statuses, status)
	}
	return statuses, nil
}

func (r *Registry) configured() (plan.Settings, error) {
	if r.config.Settings == nil {
		return plan.DefaultSettings(), nil
	}
	return r.config.Settings()
}

// Settings returns the configured settings with the registered backends added.
func (r *Registry) Settings() (plan.Settings, error) {
	settings, err := r.configured()
	r.mu.Lock()
	defer r.mu.Unlock()
	settings.Backends = slices.Concat(r.registered, settings.Backends)
	return settings, err
}

func named(name string) func(plan.Backend) bool {
	return func(backend plan.Backend) bool { return backend.Name == name }
}
