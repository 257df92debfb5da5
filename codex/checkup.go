package codex

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/adapter/runtimes"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

func (p provider) Examine(ctx context.Context, spec driver.Spec) (driver.Checkup, error) {
	p.options.Cache = "" // A checkup tries the sandbox, whatever is remembered of it.
	opened, err := p.Open(ctx, spec)
	if err != nil {
		return driver.Checkup{}, err
	}
	s := opened.(*session)
	defer func() { _ = s.Close() }() // The thread is ephemeral.

	found := driver.Checkup{Version: strings.TrimPrefix(s.conversation.Runtime, "Codex "), Tested: runtimes.Codex.Version}
	if s.noLogin != "" {
		found.NoLogin = s.noLogin.Error()
		err = s.prepareSandbox(ctx)() // The opening stopped short of the sandbox.
		return found, err
	}
	found.Login, found.NoLogin, err = s.billed(ctx)
	return found, err
}

// billed names the login that the thread uses, or else what it lacks.
func (s *session) billed(ctx context.Context) (login, lack string, err error) {
	var read struct {
		Config struct {
			Default   string `json:"model_provider"`
			Providers map[string]struct {
				Key    string `json:"env_key"`
				Stored bool   `json:"requires_openai_auth"`
			} `json:"model_providers"`
		}
	}
	if err := s.conn.Call(ctx, "config/read", object{"cwd": s.spec.Workspace}, &read); err != nil {
		return "", "", err
	}
	name := cmp.Or(s.spec.ModelProvider, read.Config.Default, openAI)
	switch custom := read.Config.Providers[name]; {
	case custom.Key != "" && environ.Get(s.spec.Env, custom.Key) == "":
		return "", fmt.Sprintf("Codex's model provider %q has no key; set %s. %s", name, custom.Key, passEnvAdvice), nil
	case custom.Key != "":
		return fmt.Sprintf("the key in %s, at the model provider %q", custom.Key, name), "", nil
	case name != openAI && !custom.Stored:
		return fmt.Sprintf("the model provider %q, as config.toml defines it", name), "", nil
	}

	var status struct {
		Account *struct{ Type, PlanType string }
	}
	if err := s.conn.Call(ctx, "account/read", object{}, &status); err != nil {
		return "", "", err
	}
	key := keyVariable(s.spec.Env)
	switch account := status.Account; {
	case account == nil && (key == "" || name != openAI):
		return "", errNoLogin.Error(), nil
	case account == nil:
		return "the API key in " + key, "", nil
	case account.Type == "chatgpt":
		login = "the ChatGPT " + account.PlanType + " plan that `codex login` saved"
	default:
		login = "the API key that `codex login` saved"
	}
	if key != "" {
		login += ", not " + key
	}
	return login, "", nil
}
