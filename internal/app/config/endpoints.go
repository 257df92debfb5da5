package config

import (
	"cmp"
	"maps"
	"net/url"
	"regexp"
	"slices"

	"github.com/dsh-gateway/dsh-gateway/internal/adapter/inprocess"
)

var variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// InProcess reports whether the row is of the kind spawn or fork.
func (p Provider) InProcess() bool { return p.Kind == KindSpawn || p.Kind == KindFork }

// Endpoint returns the modelProvider that the row with this name asks for, if any.
func (p Provider) Endpoint(name string) string {
	if p.BaseURL != "" {
		return name
	}
	return p.ModelProvider
}

// settleEndpoints makes each row with a baseURL an endpoint of every in-process row.
func (c *Config) settleEndpoints() error {
	endpoints := inprocess.Endpoints{Configured: map[string]inprocess.Endpoint{}}
	for name, row := range c.Providers {
		if row.BaseURL != "" {
			endpoints.Configured[name] = inprocess.Endpoint{BaseURL: row.BaseURL, KeyVariable: row.APIKeyEnv, Model: row.Model}
		}
	}
	if spawn := c.Providers[KindSpawn]; spawn.InProcess() {
		endpoints.Default, endpoints.DefaultModel = spawn.Endpoint(KindSpawn), spawn.Model
	}
	for _, name := range slices.Sorted(maps.Keys(c.Providers)) {
		if row := c.Providers[name]; row.InProcess() {
			if err := cmp.Or(c.checkAddress(name, row), c.checkEndpoint(name, row, endpoints.All())); err != nil {
				return err
			}
			row.Endpoints = endpoints
			c.Providers[name] = row
		}
	}
	return nil
}

// checkAddress quotes no value, since a misplaced one may be a key.
func (c *Config) checkAddress(name string, row Provider) error {
	key := "providers." + name
	switch address, err := url.Parse(row.BaseURL); {
	case row.Command != nil:
		return c.Errorf(key+".command", "the kind %s runs inside the gateway, and has no command; remove it", row.Kind)
	case row.BaseURL == "" && row.APIKeyEnv != "":
		return c.Errorf(key+".apiKeyEnv", "a key belongs to one server; give the row its baseURL too")
	case row.BaseURL == "":
	case err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" || address.User != nil || address.RawQuery != "":
		return c.Errorf(key+".baseURL", "must be an address such as http://127.0.0.1:11434/v1, with no login or query in it")
	case row.APIKeyEnv != "" && !variableName.MatchString(row.APIKeyEnv):
		return c.Errorf(key+".apiKeyEnv", "must be the name of a variable, such as MY_API_KEY, not the key itself")
	case row.ModelProvider != "":
		return c.Errorf(key+".modelProvider", "a row with a baseURL is its own endpoint; remove the one or the other")
	}
	return nil
}

func (c *Config) checkEndpoint(name string, row Provider, all map[string]inprocess.Endpoint) error {
	key, names := "providers."+name, slices.Sorted(maps.Keys(all))
	if row.ModelProvider != "" && !slices.Contains(names, row.ModelProvider) {
		return c.Errorf(key+".modelProvider", "there is no endpoint %q%s", row.ModelProvider, suggest(row.ModelProvider, names))
	}
	if _, set := row.Env[row.APIKeyEnv]; !set {
		return nil
	}
	// The row's children could choose the other endpoint, and take this key there.
	for _, other := range names {
		if all[other].KeyVariable == row.APIKeyEnv && all[other].BaseURL != row.BaseURL {
			return c.Errorf(key+".apiKeyEnv", "the endpoint %s reads %s too, and could be sent this row's key; use another variable", other, row.APIKeyEnv)
		}
	}
	return nil
}
