package inprocess

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
)

// DeepSeek is the name of the built-in endpoint.
const DeepSeek = "deepseek"

// An Endpoint is a server that speaks Chat Completions.
type Endpoint struct {
	// BaseURL is what comes before /chat/completions. The variable named by
	// URLVariable outranks it.
	BaseURL, URLVariable string
	// KeyVariable holds the only key that the server is ever sent. Empty means none.
	KeyVariable string
	Header      http.Header
	// Model is for a child that names none.
	Model string
}

// Endpoints are what Spec.ModelProvider chooses among.
type Endpoints struct {
	// Configured stand beside DeepSeek's, or replace it.
	Configured map[string]Endpoint
	// Default and DefaultModel are for a child that names no endpoint.
	Default, DefaultModel string
}

// All returns the endpoints by name.
func (e Endpoints) All() map[string]Endpoint {
	all := map[string]Endpoint{
		DeepSeek: {BaseURL: "https://api.deepseek.com", URLVariable: "DEEPSEEK_BASE_URL", KeyVariable: "DEEPSEEK_API_KEY", Model: "deepseek-flash"},
	}
	maps.Copy(all, e.Configured)
	return all
}

func (e Endpoints) keyVariables() (names []string) {
	for _, endpoint := range e.All() {
		if endpoint.KeyVariable != "" {
			names = append(names, endpoint.KeyVariable)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// A route is an endpoint with its variables looked up.
type route struct {
	name, url, key, keyVariable, model string
	header                             http.Header
}

func (e Endpoints) resolve(name string, env []string) (route, error) {
	all, fallback := e.All(), cmp.Or(e.Default, DeepSeek)
	name = cmp.Or(name, fallback)
	endpoint, ok := all[name]
	if !ok {
		return route{}, fmt.Errorf("there is no endpoint %q; name one of %s, or give that provider a baseURL", name, strings.Join(slices.Sorted(maps.Keys(all)), ", "))
	}
	r := route{name: name, keyVariable: endpoint.KeyVariable, model: endpoint.Model, header: endpoint.Header}
	if name == fallback {
		r.model = cmp.Or(e.DefaultModel, r.model)
	}
	moved := environ.Get(env, endpoint.URLVariable)
	r.url, r.key = strings.TrimRight(cmp.Or(moved, endpoint.BaseURL), "/"), strings.TrimSpace(environ.Get(env, endpoint.KeyVariable))
	if r.keyVariable != "" && r.key == "" && moved == "" {
		return route{}, fmt.Errorf("the endpoint %s has no key; set %s, or give the provider spawn the baseURL and model of another server in config.yaml", name, r.keyVariable)
	}
	return r, nil
}

// unready says why no child could start. A provider with no endpoint of its own
// may be asked for any, or inherit it.
func (e Endpoints) unready(own string, env []string) error {
	_, err := e.resolve(own, env)
	if err != nil && own == "" {
		for name := range e.All() {
			if _, err := e.resolve(name, env); err == nil {
				return nil
			}
		}
	}
	return err
}
