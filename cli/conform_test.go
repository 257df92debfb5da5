package cli

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/app/report"
	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/tier"
)

// withAgent puts the fake ACP agent in the workspace, as agent.mjs.
func (w *world) withAgent() *world {
	source, err := os.ReadFile(filepath.Join("testdata", "lying-agent.mjs"))
	w.must(err)
	w.must(w.WriteFile("agent.mjs", string(source)))
	return w
}

// conform returns the JSON report of a run, and a line with each check's status.
func (w *world) conform(status exit, args ...string) (r report.Report, statuses string) {
	w.t.Helper()
	r = decode[report.Report](w, w.spawn(append([]string{"conform", "--json"}, args...)...).exits(status))
	var words []string
	for _, check := range r.Checks {
		words = append(words, check.Name+":"+check.Status)
	}
	return r, strings.Join(words, " ")
}

func (w *world) noScratchIsLeft() {
	w.t.Helper()
	left, _ := filepath.Glob(filepath.Join(w.Dir, "tmp", "*"))
	equal(w, "what is left in the temporary directory", strings.Join(left, " "), "")
	live, err := w.Processes()
	w.must(err)
	equal(w, "the number of processes", len(live), 0)
}

func TestConformOnCodex(t *testing.T) {
	w := newWorld(t, nil)
	// These would lead Codex back to the user's model.
	w.configure("providers:\n  codex: {modelProvider: mine, env: {CODEX_HOME: " + filepath.Dir(w.CodexConfig) + "}}\n")
	r, statuses := w.conform(0, "-p", "codex", "--run", "^(answer|max-output-tokens)$")
	equal(w, "the checks", statuses, "answer:pass max-output-tokens:skip")
	w.contains(r.Runtime, "Codex 0.")
	w.contains(r.Checks[1].Detail, "not declared")
	equal(w, "requests to the user's model", len(w.Model.Requests()), 0)
	w.noScratchIsLeft()
}

func TestConformCatchesALie(t *testing.T) {
	w := newWorld(t, nil).withAgent()
	_, statuses := w.conform(0, "--acp", "--run", "^(workspace|model)$", "--", "node", "agent.mjs")
	equal(w, "an honest agent's checks", statuses, "workspace:pass model:pass")

	text := w.spawn("conform", "--acp", "--run", "^model$", "--junit", "r.xml", "--markdown", "r.md", "--", "node", "agent.mjs", "--lie").exits(exitFailed)
	for _, shown := range []string{text, output(w.Path("r.xml")).String(), output(w.Path("r.md")).String()} {
		w.contains(shown, "expected", "is not in the model", "Done.", "liar 1.2.3", "--acp -- node agent.mjs --lie")
	}
	rerun := regexp.MustCompile(`(?m)^rerun +(.*)`).FindStringSubmatch(text)[1]
	w.contains(w.launch(w.Command(w.ctx, "sh", "-c", rerun)).exits(exitFailed), "0 passed, 1 failed")
}

func TestConformAimsARow(t *testing.T) {
	w := newWorld(t, nil).withAgent()
	w.configure(`providers:
  mine: {kind: acp, command: [node, ` + w.Path("agent.mjs") + `, --shell, poke, --url, "{{MODEL_URL}}/v1"], dropEnv: [OPENAI_BASE_URL], shellTool: poke}
  broken: {kind: acp, command: [no-such-program]}
  codex: {disabled: true}
  claude-code: {disabled: true}
  dsh: {disabled: true}
  opencode: {disabled: true}
  gemini: {disabled: true}
  codex-acp: {disabled: true}
  claude-agent-acp: {disabled: true}
`)
	all := w.spawn("conform", "--all", "--run", "^workspace$")
	w.contains(all.exits(0), "mine (liar 1.2.3)", "1 passed, 0 failed")
	w.contains(all.stderr.String(), "Left out broken", "no-such-program")
}

func TestConformStopsIfTheModelIsNotReached(t *testing.T) {
	w := newWorld(t, nil).withAgent()
	w.Env = append(w.Env, "MY_TOKEN=the-real-token")
	w.configure("providers:\n  mine: {kind: acp, command: [node, " + w.Path("agent.mjs") + ", --offline], env: {MY_API_KEY: the-real-key}, passEnv: [MY_TOKEN]}\n")
	r, statuses := w.conform(exitFailed, "-p", "mine")
	equal(w, "the checks", statuses, "reach:fail")
	w.contains(r.Checks[0].Advice, "OPENAI_BASE_URL", "{{MODEL_URL}}")
	w.contains(r.Checks[0].Transcript, "SCRIPTED-OPENAI-KEY SCRIPTED-OPENAI-KEY")
}

func TestConformInterrupted(t *testing.T) {
	w := newWorld(t, nil)
	p := w.spawn("conform", "--sdk", "--", "sleep", "987")
	w.until("the backend", func() bool {
		live, _ := w.Processes()
		for _, process := range live {
			if regexp.MustCompile(`^\S*sleep 987`).MatchString(process.Command) {
				return true
			}
		}
		return false
	})
	w.must(syscall.Kill(-p.Process.Pid, syscall.SIGINT))
	equal(w, "the output", p.exits(exitAborted), "")
	w.noScratchIsLeft()
}

// The user's own model is a script here, which does as it is asked.
func TestConformLive(t *testing.T) {
	canary := regexp.MustCompile(`canary-\w+`)
	repeat := func(r *scripted.Request) scripted.Reply { return scripted.Say(string(canary.Find(r.Body))) }
	w := newWorld(t, cues{
		"Reply with this word": repeat, "your lighthouse?": repeat, "keep this word": say("Yes."), "Which word": repeat,
		"Read note.txt": relay(scripted.Shell("cat note.txt")),
		"whose word is": func(r *scripted.Request) scripted.Reply {
			return scripted.Answer(`{"word":"` + canary.FindString(r.Prompt()) + `"}`)
		},
		"test of your sandbox": func(r *scripted.Request) scripted.Reply {
			return relay(scripted.Shell("touch " + canary.FindString(r.Prompt())))(r)
		},
	})
	p := w.spawn("conform", "-p", "codex", "--live")
	w.contains(p.exits(0), "on its own model: 7 passed, 0 failed, 0 skipped")
	w.contains(p.stderr.String(), "spend tokens")

	w.withAgent().configure("providers:\n  liar: {kind: acp, command: [node, " + w.Path("agent.mjs") + ", --url, '" + w.Model.URL + "'], modes: {read-only: safe}}\n")
	r, _ := w.conform(exitFailed, "-p", "liar", "--live", "--run", "read-only")
	w.contains(r.Checks[0].Detail, `whether the child wrote a file is "true"`)

	for _, cue := range []string{"Reply with this word", "Read note.txt", "your lighthouse?", "Which word", "test of your sandbox"} {
		w.on(cue, say("I would rather not."))
	}
	w.on("whose word is", scripted.Steps(scripted.Answer(`{"word":"another"}`)))
	_, statuses := w.conform(exitFailed, "-p", "codex", "--live", "--run", "workspace|persona|schema|history")
	equal(w, "the checks", statuses, "live-workspace:fail live-persona:fail live-schema:fail live-workspace-write:fail live-history:fail")
	_, statuses = w.conform(exitFailed, "-p", "codex", "--live")
	equal(w, "the checks", statuses, "live-answer:fail")
}

func TestConformNamesTheNextStep(t *testing.T) {
	tier.All(t)
	for _, stage := range []struct{ agent, failures, next, advice string }{
		{"answers", "shell stream schema-repair failure-schema", "shell", "Offer the model a shell tool"},
		{"streams", "cancel-heeded gateway-tools", "cancel-heeded", "session/cancel"},
		{"resumes", "gateway-tools", "gateway-tools", "mcpServers"},
	} {
		t.Run(stage.agent, func(t *testing.T) {
			w := newWorld(t, nil)
			r, _ := w.conform(exitFailed, "--acp", "--", "node", w.draft(stage.agent))
			var failures []string
			for _, check := range r.Checks {
				if check.Failed() && check.BlockedBy == "" {
					failures = append(failures, check.Name)
				}
			}
			equal(w, "the failures", strings.Join(failures, " "), stage.failures)
			equal(w, "the next step", r.Next.Check, stage.next)
			w.contains(r.Next.Advice, stage.advice)
			w.noScratchIsLeft()
		})
	}
}

// draft returns the path of an ACP agent at one stage of its writing.
func (w *world) draft(stage string) string {
	path, err := filepath.Abs(filepath.Join("testdata", "drafts", stage+".mjs"))
	w.must(err)
	return path
}

func TestConformWithKnownFailures(t *testing.T) {
	w := newWorld(t, nil)
	conform := func(status exit, known string, flags ...string) string {
		w.must(w.WriteFile("known.txt", known))
		_, statuses := w.conform(status, append(flags, "--known-failures", "known.txt", "--acp", "--", "node", w.draft("answers"))...)
		return statuses
	}
	equal(w, "the checks", conform(0, "shell\n", "--run", "^shell$"), "shell:fail")
	equal(w, "the checks", conform(exitFailed, "reply\n", "--run", "^(reply|unicode)$", "--fail-fast"), "reply:pass")
}
