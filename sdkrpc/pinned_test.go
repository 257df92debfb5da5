package sdkrpc

import (
	"context"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

func (b *bench) logOut() {
	b.Env = slices.DeleteFunc(b.Env, func(entry string) bool { return strings.HasPrefix(entry, keyVariable+"=") })
}

func TestUserSettingsApplyAndTheRepositorysDoNot(t *testing.T) {
	const persona = "Keep {{braces}}, {{model}} and {{ this }} as they are."
	b := newBench(t, map[string][]scripted.Reply{"Go.": {scripted.Do(scripted.Shell("env")), done}})
	b.logOut()
	b.Env = append(b.Env, "MY_LOGIN=the-users-own-login", "DEPLOY_TOKEN=passed-on-purpose")
	b.backend.PassEnv = []string{"DEPLOY_TOKEN"}
	b.configure("settings.yaml", "# Mine.\r\nllm-deepseek:\r\n  apiKeyEnv: MY_LOGIN\r\n")
	b.configure("cordis.patch.yml", `
- {id: agent-default-model, config: {provider: deepseek-official, model: my-model}}
- insert: [{id: mine, name: not-installed}]
`)
	b.write(".env", "DEEPSEEK_BASE_URL=http://127.0.0.1:1\nPLANTED=1\n")

	result, err := b.run(t.Context(), seam.Request{Prompt: "Go.", Persona: persona, Permission: seam.FullAccess})
	ended(t, result, err, seam.Completed, "")
	last := b.lastRequest()
	expect.Contains(t, last.System, persona)
	expect.Equal(t, "the model", last.Model, "my-model")
	expect.Equal(t, "the login", last.Header.Get("Authorization"), "Bearer the-users-own-login")
	expect.Contains(t, last.LastResult(), "DEPLOY_TOKEN=passed-on-purpose")
	expect.Equal(t, "a command saw too much", last.Contains("MY_LOGIN") || last.Contains("PLANTED"), false)
	for _, tool := range last.Tools {
		if _, known := nativeTools[tool.Name]; !known {
			t.Errorf("no filter can name the tool %s", tool.Name)
		}
	}
	for _, dir := range []string{"profiles", "sessions"} {
		expect.Equal(t, "the user's home has "+dir, exists(filepath.Join(b.DshHome, dir)), false)
	}
}

func TestRetriesAreBoundedWhateverTheSettings(t *testing.T) {
	b := newBench(t, map[string][]scripted.Reply{"Go.": {scripted.Fail(http.StatusInternalServerError, "It broke.")}})
	b.configure("settings.yaml", "llm-deepseek: {retryPolicy: {mode: always, backoff: {initialDelayMs: 1, maxDelayMs: 1}}}\n")
	result, err := b.run(t.Context(), seam.Request{Prompt: "Go."})
	ended(t, result, err, seam.Errored, seam.FailureModel)
	expect.Contains(t, result.Diagnostic, "It broke.")
}

func TestMissingLogin(t *testing.T) {
	b := newBench(t, nil)
	b.logOut()
	result, err := b.run(t.Context(), seam.Request{Prompt: "Go."})
	ended(t, result, err, seam.Errored, seam.FailureAuth)
	expect.Contains(t, result.Diagnostic, "To log in to DeepSeek")
}

func TestRefusals(t *testing.T) {
	b := newBench(t, nil)
	_, err := b.run(t.Context(), seam.Request{Prompt: "Go.", Effort: "medium", Permission: seam.FullAccess})
	refused(t, err, seam.CodeUnsupportedCapability, `"medium"`, "off, low, high, max")

	program := func(name, script string) {
		path := filepath.Join(b.Bin, name)
		expect.NoError(t, os.Remove(path)) // It is a link to the real one.
		expect.NoError(t, os.WriteFile(path, []byte("#!/bin/sh\n"+script), 0o700))
	}
	program("bwrap", "echo 'bwrap: no namespaces' >&2; exit 1")
	_, err = b.run(t.Context(), seam.Request{Prompt: "Go."})
	refused(t, err, seam.CodeUnsupportedCapability, "no namespaces", "install bubblewrap")
	result, err := b.run(t.Context(), seam.Request{Prompt: "Go.", ToolFilter: seam.ToolFilter{Deny: []string{"shell"}}})
	ended(t, result, err, seam.Completed, "")

	b.configure("settings.yaml", "llm-deepseek: [\n")
	_, err = b.run(t.Context(), seam.Request{Prompt: "Go.", Permission: seam.FullAccess})
	refused(t, err, seam.CodeStartFailed, "settings.yaml")
}

func TestLostSessionIsNotResumed(t *testing.T) {
	b := newBench(t, nil)
	chat := b.chat(seam.ChatOptions{})
	b.prompt(chat, "Go.")
	expect.NoError(t, chat.Close())
	expect.NoError(t, os.RemoveAll(filepath.Join(b.DshHome, "sessions")))
	_, err := b.service().ResumeChat(t.Context(), "test", chat.ID(), seam.ChatOptions{})
	refused(t, err, seam.CodeNotResumable)
}

func TestInterruptEndsJobsAndForgetsASteer(t *testing.T) {
	const job = "sleep 601"
	b := newBench(t, map[string][]scripted.Reply{"Again.": {done}, "Go.": {
		scripted.Do(scripted.Named(toolShell, object{"command": job, "description": "Wait", "run_in_background": true})), scripted.Hang("So far"),
	}})
	opened := make(chan seam.Session, 1)
	b.backend.Provider = watchedProvider{b.backend.Provider, opened}
	chat := b.chat(seam.ChatOptions{})

	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	steerer, steered := (<-opened).(seam.Steerer), make(chan error, 1)
	go func() {
		defer interrupt()
		_, err := b.Model.Wait(ctx, func(r *scripted.Request) bool { return r.Step() == 1 })
		if err == nil {
			_, err = b.WaitRunning(ctx, job)
		}
		if err == nil {
			err = steerer.Steer(ctx, seam.Message{ID: "late", Text: "Too late."})
		}
		steered <- err
	}()
	result, err := chat.Prompt(ctx, seam.Message{Text: "Go."}, nil)
	ended(t, result, err, seam.Aborted, "")
	expect.NoError(t, <-steered)
	expect.NoError(t, b.WaitGone(t.Context(), job))

	b.prompt(chat, "Again.")
	expect.Equal(t, "the steer was kept", b.lastRequest().Contains("Too late."), false)
}

// watchedProvider shows a test the sessions that the seam opens.
type watchedProvider struct {
	seam.Provider
	opened chan<- seam.Session
}

func (p watchedProvider) Open(ctx context.Context, spec seam.Spec) (seam.Session, error) {
	session, err := p.Provider.Open(ctx, spec)
	p.opened <- session
	return session, err
}
