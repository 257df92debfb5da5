package codex

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scratch"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// useOpenAI makes Codex's own model provider the default, aimed at the script.
func (b *bench) useOpenAI() {
	b.write(b.CodexConfig, strings.Replace(b.config(),
		fmt.Sprintf("model_provider = %q", scratch.CodexProvider), fmt.Sprintf("openai_base_url = %q", b.Model.URL+"/v1"), 1))
}

func TestNoLoginFailsAtOnce(t *testing.T) {
	b := newBench(t, seam.ReadOnly)
	b.useOpenAI()
	b.spec.Env = append(b.spec.Env, "OPENAI_API_KEY=")
	got := runTurn(t.Context(), b.open(), nil)
	got.expect(t, seam.Errored, seam.FailureAuth)
	expect.Contains(t, got.Diagnostic, "codex login")
	expect.Equal(t, "model requests", len(b.Model.Requests()), 0)
}

func TestAPIKeyIsUsedAndNotStored(t *testing.T) {
	for _, variable := range keyVariables {
		t.Run(variable, func(t *testing.T) {
			b := newBench(t, seam.ReadOnly)
			b.configure(fmt.Sprintf("openai_base_url = %q", b.Model.URL+"/overruled"))
			b.spec.Env = append(b.spec.Env, "OPENAI_BASE_URL="+b.Model.URL+"/v1", variable+"=made-up-key")
			b.spec.ModelProvider, b.spec.Persist = openAI, true
			b.spec.Resume = b.run().of(seam.EventSession)[0].Conversation
			b.spec.ModelProvider = "" // The conversation remembers it.
			b.run()
			request := b.lastRequest()
			expect.Equal(t, "authorization", request.Header.Get("Authorization"), "Bearer made-up-key")
			expect.Equal(t, "provider", request.Header.Get(scratch.ProviderHeader), "")
			expect.Equal(t, "earlier turns", request.Step(), 1)
			found, _ := b.Command(t.Context(), "grep", "-rl", "made-up-key", b.Home).Output()
			expect.Equal(t, "files with the key", string(found), "")
		})
	}
}

func TestStoredLoginWinsOverAKey(t *testing.T) {
	b := newBench(t, seam.ReadOnly)
	b.useOpenAI()
	b.write(filepath.Join(b.Home, ".codex/auth.json"), `{"OPENAI_API_KEY": "made-up-stored-key"}`)
	b.run()
	expect.Equal(t, "authorization", b.lastRequest().Header.Get("Authorization"), "Bearer made-up-stored-key")
}

func TestMissingProviderKey(t *testing.T) {
	b := newBench(t, seam.ReadOnly)
	b.spec.Env = append(b.spec.Env, "OPENAI_API_KEY=")
	got := runTurn(t.Context(), b.open(), nil)
	got.expect(t, seam.Errored, seam.FailureAuth)
	expect.Contains(t, got.Diagnostic, "OPENAI_API_KEY", "passEnv")
	expect.Contains(t, b.examine().NoLogin, "OPENAI_API_KEY", "passEnv")
}

func TestCodexHomeIsCreated(t *testing.T) {
	b := newBench(t, seam.ReadOnly)
	b.spec.Env = append(b.spec.Env, "CODEX_HOME=~/new/codex", "OPENAI_API_KEY=")
	// With no config.toml, the command line keeps Codex off the network.
	offline := New(Options{Command: []string{
		"codex", "-c", "features.plugins=false", "-c", "features.apps=false", "-c", "analytics.enabled=false",
		"-c", "features.api_key_model_discovery=false", "-c", fmt.Sprintf("openai_base_url=%q", b.Model.URL+"/v1"),
	}})
	runTurn(t.Context(), openSession(t, offline, b.spec), nil).expect(t, seam.Errored, seam.FailureAuth)
	expect.Equal(t, "created", exists(filepath.Join(b.Home, "new/codex")), true)
}

func TestBrokenConfigIsNamed(t *testing.T) {
	b := newBench(t, seam.ReadOnly)
	b.configure("model = ")
	_, err := New(Options{}).Open(t.Context(), b.spec)
	expect.Contains(t, fmt.Sprint(err), "config.toml")
}

func TestCredentials(t *testing.T) {
	dir := t.TempDir()
	config := "\ufeff# mine\r\n[model_providers.a]\r\nenv_key = 'A_KEY'\r\nenv_http_headers = {X-Team = 'A_TEAM'}\r\n[model_providers.local]\r\n"
	expect.NoError(t, os.WriteFile(filepath.Join(dir, "config.toml"), []byte(config), 0o600))
	got := New(Options{}).Describe([]string{"CODEX_HOME=" + dir}).Credentials
	expect.Equal(t, "credentials", got, []string{
		"AZURE_*_ID", "A_KEY", "A_TEAM", "CODEX_ACCESS_TOKEN", "CODEX_API_KEY", "CODEX_CA_*", "DBUS_SESSION_BUS_*", "OPENAI_API_KEY",
	})
}

func TestWhichCodexRuns(t *testing.T) {
	b := newBench(t, seam.ReadOnly)
	command := func(options Options, env ...string) string {
		argv, err := (provider{options}).command(slices.Concat(b.Env, env))
		return fmt.Sprint(argv, err)
	}
	expect.Contains(t, command(Options{Command: []string{"git", "x"}}), filepath.Join(b.Bin, "git")+" x]")
	expect.Contains(t, command(Options{Command: []string{"absent"}}), "absent", "correct it")
	expect.Contains(t, command(Options{}), filepath.Join(b.Bin, "codex"))
	expect.Contains(t, command(Options{}, "PATH="), b.Runtimes, "/vendor/")
	expect.Contains(t, command(Options{Runtimes: t.TempDir()}, "PATH="), "dsh-gateway install codex")
}
