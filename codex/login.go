package codex

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
)

const (
	homeVariable  = "CODEX_HOME"
	tokenVariable = "CODEX_ACCESS_TOKEN"

	// openAI is Codex's default model provider. It takes a stored login only,
	// and cannot be redefined, so openAIByKey stands in for it with an API key.
	openAI      = "openai"
	openAIByKey = "dsh-gateway-openai"
)

// keyVariables may hold an OpenAI API key. The first that is set wins.
var keyVariables = []string{"CODEX_API_KEY", "OPENAI_API_KEY"}

var errNoHome = errors.New("neither HOME nor CODEX_HOME is set; set one to where Codex keeps its login")

// A loginError says why nothing may be billed. It fails each turn, and not the start.
type loginError string

func (e loginError) Error() string { return string(e) }

const (
	errNoLogin      loginError = "there is no Codex login; run `codex login`, or set OPENAI_API_KEY"
	errLoginRefused loginError = "Codex's login has expired or cannot be used; sign in again with `codex login`, " +
		"or remove it with `codex logout` to use an API key"
	errTokenRefused loginError = "Codex cannot log in with " + tokenVariable + "; renew it, or unset it and run `codex login`"
	errKeysBarred   loginError = "there is no Codex login, and forced_login_method or allowed_login_methods " +
		"in Codex's settings rules out an API key; sign in with `codex login`"
)

// home returns the absolute path of Codex's own directory.
func home(env []string) string {
	dir, _ := environ.Abs(env, cmp.Or(environ.Get(env, homeVariable), "~/.codex")) // Fails only with no working directory.
	return dir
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
	if err := s.checkKeyAllowed(ctx, user); err != nil {
		return "", err
	}
	key := keyVariable(s.spec.Env)
	if key == "" {
		return "", errNoLogin
	}
	config["model_providers."+openAIByKey] = object{
		"name":             "OpenAI",
		"base_url":         cmp.Or(environ.Get(s.spec.Env, "OPENAI_BASE_URL"), user.OpenAIBaseURL, "https://api.openai.com/v1"),
		"env_key":          key,
		"env_http_headers": object{"OpenAI-Organization": "OPENAI_ORGANIZATION", "OpenAI-Project": "OPENAI_PROJECT"},
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.notice("Codex has no stored login, so this is billed to the API key in " + key + ".")
	return openAIByKey, nil
}

// keyVariable names the variable that holds the API key, if one does.
func keyVariable(env []string) string {
	for _, name := range keyVariables {
		if environ.Get(env, name) != "" {
			return name
		}
	}
	return ""
}

// checkKeyAllowed fails if the user meant another account than a key's to pay.
// Codex shows no account for a login that it cannot use, as if there were none.
func (s *session) checkKeyAllowed(ctx context.Context, user userConfig) error {
	if environ.Get(s.spec.Env, tokenVariable) != "" {
		return errTokenRefused
	}
	if !user.allowsLogin("api") {
		return errKeysBarred
	}
	if !user.allowsLogin("chatgpt") {
		return nil // Whatever is stored, the user has ruled it out.
	}
	// Only Codex can see into a keyring, and only the file shows a damaged login.
	var stored struct{ AuthMethod string }
	if err := s.conn.Call(ctx, "getAuthStatus", object{}, &stored); err != nil {
		return err
	}
	_, err := os.Stat(filepath.Join(home(s.spec.Env), "auth.json"))
	if inFile := err == nil && user.LoginStore != "keyring" && user.LoginStore != "ephemeral"; inFile || stored.AuthMethod != "" {
		return errLoginRefused
	}
	return nil
}

func (u userConfig) allowsLogin(method string) bool {
	allowed := u.required.AllowedLoginMethods
	return cmp.Or(u.LoginMethod, method) == method && (allowed == nil || slices.Contains(allowed, method))
}
