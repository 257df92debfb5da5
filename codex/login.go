package codex

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"

	"github.com/BurntSushi/toml"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
)

const (
	homeVariable = "CODEX_HOME"

	// openAI is Codex's default model provider. It takes a stored login only,
	// and cannot be redefined, so openAIByKey stands in for it with an API key.
	openAI      = "openai"
	openAIByKey = "dsh-gateway-openai"
)

// keyVariables may hold an OpenAI API key. The first that is set wins.
var keyVariables = []string{"CODEX_API_KEY", "OPENAI_API_KEY"}

var (
	errNoLogin = errors.New("there is no Codex login; run `codex login`, or set OPENAI_API_KEY")
	errNoHome  = errors.New("neither HOME nor CODEX_HOME is set; set one to where Codex keeps its login")
)

// home returns the absolute path of Codex's own directory.
func home(env []string) string {
	dir, _ := environ.Abs(env, cmp.Or(environ.Get(env, homeVariable), "~/.codex")) // Fails only with no working directory.
	return dir
}

// credentials names the variables that Codex may log in with.
func credentials(env []string) []string {
	var config struct {
		Providers map[string]struct {
			Key     string            `toml:"env_key"`
			Headers map[string]string `toml:"env_http_headers"`
		} `toml:"model_providers"`
	}
	// The file is optional, and Codex itself reports a broken one at the start.
	_, _ = toml.DecodeFile(filepath.Join(home(env), "config.toml"), &config)

	names := append([]string{"CODEX_ACCESS_TOKEN"}, keyVariables...)
	for _, provider := range config.Providers {
		names = slices.AppendSeq(append(names, provider.Key), maps.Values(provider.Headers))
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
}

// login returns the model provider to run the thread on in place of the wanted
// one, and adds to config what an API key needs. It stores nothing.
func (s *session) login(ctx context.Context, user userConfig, wanted string, config settings) (string, error) {
	if wanted != openAI {
		return wanted, nil
	}
	var status struct {
		Account            any
		RequiresOpenaiAuth bool
	}
	if err := s.conn.Call(ctx, "account/read", object{}, &status); err != nil {
		return "", err
	}
	if status.Account != nil || !status.RequiresOpenaiAuth {
		return openAI, nil
	}
	for _, name := range keyVariables {
		if environ.Get(s.spec.Env, name) == "" {
			continue
		}
		config["model_providers."+openAIByKey] = object{
			"name":             "OpenAI",
			"base_url":         cmp.Or(environ.Get(s.spec.Env, "OPENAI_BASE_URL"), user.OpenAIBaseURL, "https://api.openai.com/v1"),
			"env_key":          name,
			"env_http_headers": object{"OpenAI-Organization": "OPENAI_ORGANIZATION", "OpenAI-Project": "OPENAI_PROJECT"},
		}
		return openAIByKey, nil
	}
	return "", errNoLogin
}
