package cli

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/app/doctor"
	"github.com/dsh-gateway/dsh-gateway/internal/sim/scratch"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// findings maps "REPORT CHECK" to "STATUS: DETAIL".
func findings(reports []doctor.Report) map[string]string {
	all := map[string]string{}
	for _, report := range reports {
		for _, check := range report.Checks {
			all[report.Name+" "+check.Name] = string(check.Status) + ": " + check.Detail
		}
	}
	return all
}

// without returns a configuration that disables providers.
func without(providers ...string) string {
	return "providers:\n  " + strings.Join(providers, ": {disabled: true}\n  ") + ": {disabled: true}\n"
}

func (w *world) diagnose(status exit, providers ...string) map[string]string {
	w.t.Helper()
	output := w.spawn(append([]string{"doctor", "--json"}, providers...)...).exits(status)
	for _, secret := range []string{scratch.OpenAIKey, scratch.AnthropicKey, scratch.DeepSeekKey, "sesame"} {
		if strings.Contains(output, secret) {
			w.t.Errorf("%s is in:\n%s", secret, output)
		}
	}
	return findings(decode[health](w, output).Providers)
}

func (w *world) withhold(prefixes ...string) {
	w.Env = slices.DeleteFunc(w.Env, func(entry string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(entry, prefix) })
	})
}

func (w *world) replaceProgram(name, script string) {
	path := filepath.Join(w.Bin, name)
	w.must(os.RemoveAll(path))
	w.must(os.WriteFile(path, []byte("#!/bin/sh\n"+script+"\n"), 0o700))
}

func TestDoctorStartsEachRuntimeAndLeavesNoTrace(t *testing.T) {
	w := newWorld(t, nil)
	w.configure(without("opencode", "gemini", "claude-agent-acp"))
	found := w.diagnose(0)
	for provider, key := range map[string]string{"codex": "OPENAI_API_KEY", "claude-code": "ANTHROPIC_API_KEY", "dsh": "DEEPSEEK_API_KEY", "spawn": "DEEPSEEK_API_KEY"} {
		w.contains(found[provider+" version"], "ok: ", "as tested")
		w.contains(found[provider+" login"], "ok: ", key)
		w.contains(found[provider+" sandbox"], "ok: starts")
	}
	w.contains(found["codex-acp version"], "as tested")
	equal(w, "model requests", len(w.Model.Requests()), 0)
	equal(w, "children", len(w.children()), 0)
	live, err := w.Processes()
	w.must(err)
	equal(w, "processes", len(live), 0)
	w.must(filepath.WalkDir(w.Home, func(path string, _ fs.DirEntry, err error) error {
		if strings.Contains(filepath.Base(path), ".jsonl") {
			t.Errorf("a conversation is left: %s", path)
		}
		return err
	}))
}

func TestDoctorSaysWhichLoginIsBilled(t *testing.T) {
	w := newWorld(t, nil)
	// Codex's own provider, aimed at the scripted model.
	w.must(w.WriteFile(w.CodexConfig, strings.Replace(w.contentOf(w.CodexConfig), `model_provider = "scripted"`, `openai_base_url = "`+w.Model.URL+`/v1"`, 1)))
	w.must(w.WriteFile(filepath.Join(w.Home, ".codex", "auth.json"), `{"auth_mode": "apikey", "OPENAI_API_KEY": "sesame"}`))
	saved := filepath.Join(w.Home, ".claude", ".credentials.json")
	w.must(w.WriteFile(saved, `{"claudeAiOauth": {"accessToken": "sesame", "expiresAt": 9999999999999, "scopes": ["user:inference"], "subscriptionType": "max"}}`))
	found := w.diagnose(0, "codex", "claude-code")
	w.contains(found["codex login"], "`codex login` saved, not OPENAI_API_KEY")
	w.contains(found["claude-code login"], "ANTHROPIC_API_KEY", "dropEnv")
	w.configure("providers: {claude-code: {dropEnv: [ANTHROPIC_API_KEY]}}")
	w.contains(w.diagnose(0, "claude-code")["claude-code login"], "saved claude.ai max login")

	w.must(os.Remove(saved))
	w.must(os.Remove(filepath.Join(w.Home, ".codex", "auth.json")))
	w.withhold("OPENAI_API_KEY")
	w.replaceProgram("bwrap", "echo 'no user namespaces' >&2; exit 1")
	found = w.diagnose(exitFailed, "codex", "claude-code", "spawn")
	w.contains(found["codex login"], "problem: ", "codex login")
	w.contains(found["claude-code login"], "problem: ", "claude auth login")
	w.contains(found["claude-code sandbox"], "problem: ", "user namespaces")
	w.contains(found["spawn sandbox"], "problem: ", "install bubblewrap")
}

func TestDoctorFailsOnlyForWhatTheUserHasOrNamed(t *testing.T) {
	w := newWorld(t, nil)
	w.configure(without("codex", "claude-code", "opencode", "codex-acp", "claude-agent-acp"))
	w.withhold("DEEPSEEK_")
	w.must(os.Remove(filepath.Join(w.Bin, "gemini")))
	w.Env = append(w.Env, "PATH="+w.Bin)

	w.replaceProgram("node", "echo v20.20.2")
	w.contains(w.diagnose(exitFailed)["dsh runtime"], "problem: ", "22.19 or later")
	dsh := decode[[]seam.ProviderStatus](w, w.run("providers", "--json"))[0]
	equal(w, dsh.Name+" is ready", dsh.Ready, false)
	w.contains(dsh.Detail, "22.19 or later")

	empty := filepath.Join(w.Dir, "no runtimes")
	w.Env = append(w.Env, "DSH_GATEWAY_RUNTIMES="+empty)
	w.contains(w.run("doctor"), "absent", "dsh-gateway install dsh", "npm install -g @google/gemini-cli", "DEEPSEEK_API_KEY")
	w.contains(w.diagnose(exitFailed, "dsh")["dsh runtime"], "problem: ", "dsh-gateway install dsh")
	_, err := os.Stat(empty)
	equal(w, "nothing was installed", os.IsNotExist(err), true)
	w.spawn("doctor", "nobody").exits(exitRefused)

	w.configure(`providers: {mine: {kind: acp, command: [/bin/sh, -c, 'echo "bad key $MY_KEY" >&2; exit 3'], env: {MY_KEY: open-sesame}}}`)
	w.contains(w.diagnose(exitFailed, "mine")["mine handshake"], "problem: ", "bad key [secret]")
}
