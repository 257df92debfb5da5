package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/tier"
)

func (w *world) claudeSettings(content string) {
	w.must(w.WriteFile(filepath.Join(w.Home, ".claude", "settings.json"), content))
}

func TestClaudesKeyHelperGetsTheCredentialsThatItNames(t *testing.T) {
	w := newWorld(t, cues{"Look.": relay(scripted.Shell(`echo "[$MY_LLM_KEY$SCRIPT_TOKEN$OTHER_SECRET] $HOME"`))})
	w.withhold("ANTHROPIC_API_KEY")
	w.Env = append(w.Env, "MY_LLM_KEY=open-", "SCRIPT_TOKEN=sesame", "OTHER_SECRET=other")
	w.must(os.WriteFile(filepath.Join(w.Home, "my key"), []byte("#!/bin/sh\nprintenv SCRIPT_TOKEN\n"), 0o700))
	w.claudeSettings(`{"apiKeyHelper": "printf %s $MY_LLM_KEY; \"$HOME/my key\""}`)
	w.contains(w.run("run", "-p", "claude-code", fullAccess, "Look."), "[] "+w.Home)
	equal(w, "the key", w.lastRequest().Header.Get("X-Api-Key"), "open-sesame")
}

func TestAKeyHelperThatLacksAVariableIsPointedToPassEnv(t *testing.T) {
	tier.All(t)
	w := newWorld(t, cues{"Hello.": scripted.Steps(scripted.Fail(401, "invalid x-api-key"))})
	w.withhold("ANTHROPIC_API_KEY")
	w.Env = append(w.Env, "VAULT_TOKEN=sesame")
	w.replaceProgram("vault", "echo $VAULT_TOKEN")
	w.claudeSettings(`{"apiKeyHelper": "vault read"}`)
	w.contains(w.diagnose(exitFailed, "claude-code")["claude-code login"], "problem: ", "apiKeyHelper", "passEnv")
	failed := w.spawn("run", "-p", "claude-code", "Hello.")
	failed.exits(exitFailed)
	w.contains(failed.stderr.String(), "(auth)", "apiKeyHelper", "passEnv")

	w.configure("providers: {claude-code: {passEnv: [VAULT_TOKEN]}}")
	w.contains(w.diagnose(0, "claude-code")["claude-code login"], "ok: ", "apiKeyHelper")
}
