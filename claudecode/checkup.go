package claudecode

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/adapter/runtimes"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// testedVersion is that of the Claude Code inside the pinned SDK.
const testedVersion = "2.1.358"

func (p provider) Examine(ctx context.Context, spec driver.Spec) (driver.Checkup, error) {
	opened, err := p.Open(ctx, spec)
	if err != nil {
		return driver.Checkup{}, err
	}
	_ = opened.Close() // It has saved nothing.
	found := driver.Checkup{Version: strings.TrimPrefix(opened.(*session).conversation.Runtime, "Claude Code "), Tested: testedVersion}

	user, _ := readUserSettings(spec.Env) // Open has read them.
	status, err := p.authStatus(spec)
	switch {
	case err != nil: // Not every version has the command, so the login stays unknown.
	case status.APIKeySource == keyHelper && user.keyHelperFails(spec):
		found.NoLogin = helperFailure
	case status.LoggedIn:
		found.Login = status.billed(user.over(spec.Env))
	default:
		found.NoLogin = "there is no Claude Code login; run `claude auth login`, or set ANTHROPIC_API_KEY"
	}
	return found, nil
}

// An authStatus is what `claude auth status` prints.
type authStatus struct {
	LoggedIn                                                bool
	AuthMethod, APIProvider, APIKeySource, SubscriptionType string
}

func (p provider) authStatus(spec driver.Spec) (status authStatus, err error) {
	programs, err := p.locate(spec.Env)
	if err != nil {
		return status, err
	}
	process, err := spec.Launch([]string{cmp.Or(programs.claude, runtimes.ClaudeSDK.Executable(p.root(spec.Env))), "auth", "status"})
	if err != nil {
		return status, err
	}
	defer func() { _ = process.Close() }() // It fails when there is no login.
	err = json.NewDecoder(io.LimitReader(process, 1<<20)).Decode(&status)
	return status, err
}

// billed goes through the logins in Claude Code's order of preference.
func (a authStatus) billed(env []string) string {
	switch {
	case a.APIProvider != "firstParty":
		return "your account at " + a.APIProvider
	case environ.Get(env, "ANTHROPIC_AUTH_TOKEN") != "":
		return "the token in ANTHROPIC_AUTH_TOKEN"
	case a.APIKeySource == "ANTHROPIC_API_KEY":
		return "the API key in ANTHROPIC_API_KEY, which outranks a subscription unless the provider's dropEnv names it"
	case a.APIKeySource != "":
		return "the API key from " + a.APIKeySource
	case environ.Get(env, "CLAUDE_CODE_OAUTH_TOKEN") != "":
		return "the subscription of the token in CLAUDE_CODE_OAUTH_TOKEN"
	}
	return "the saved " + strings.TrimSpace(a.AuthMethod+" "+a.SubscriptionType) + " login"
}
