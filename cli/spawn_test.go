package cli

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
)

func (w *world) withoutDeepSeek() *world {
	w.Env = slices.DeleteFunc(w.Env, func(entry string) bool { return strings.HasPrefix(entry, "DEEPSEEK_") })
	return w
}

func TestSpawnWithNoKey(t *testing.T) {
	w := newWorld(t, nil).withoutDeepSeek()
	w.contains(w.run("providers", "--json"), "has no key; set DEEPSEEK_API_KEY")
	_, statuses := w.conform(0, "-p", "spawn", "--run", "^(answer|model-provider)$")
	equal(w, "the checks", statuses, "answer:pass model-provider:pass")

	w.configure("providers:\n  spawn: {baseURL: " + w.Model.URL + ", model: mine, autoReview: true}\n")
	_, statuses = w.conform(0, "-p", "spawn", "--run", "^answer$")
	equal(w, "the checks of a row with its own server", statuses, "answer:pass")
	equal(w, "requests to the user's model", len(w.Model.Requests()), 0)
}

func TestSpawnFindsItsEndpoint(t *testing.T) {
	w := newWorld(t, cues{"Talk.": say("At your service.")}).withoutDeepSeek()
	w.configure(fmt.Sprintf(`maxDepth: 2
providers:
  spawn: {baseURL: %[1]s/v1, model: small}
  far: {kind: spawn, baseURL: %[1]s, model: large, apiKeyEnv: FAR_KEY}
`, w.Model.URL))
	w.Env = append(w.Env, "FAR_KEY=the-far-key")
	route := func(r *scripted.Request) string {
		return r.Model + " " + r.Effort + " " + r.Header.Get("Authorization")
	}

	equal(w, "the answer", w.run("run", "-p", "spawn", "Talk."), "At your service.\n")
	equal(w, "the row's own route", route(w.lastRequest()), "small  ")
	w.run("run", "-p", "fork", "--fork", w.children()[0].ID, "Talk.")
	equal(w, "the route of a row with none", route(w.lastRequest()), "small  ")
	w.run("run", "-p", "spawn", "--model-provider", "far", "Talk.")
	equal(w, "the chosen route", route(w.lastRequest()), "large  Bearer the-far-key")

	w.on("Delegate.", relay(w.delegate("subagent_fork", "Inherit.")))
	w.on("Inherit.", say("Inherited."))
	w.contains(w.run("run", "-p", "far", "--effort", "low", "Delegate."), "Inherited.")
	equal(w, "the inherited route", route(w.asked("Inherit.")), "large low Bearer the-far-key")
}

func TestSpawnServesAcpx(t *testing.T) {
	w := newWorld(t, cues{"Look.": relay(scripted.Shell("cat README.md"))})
	w.on("Write.", relay(scripted.WriteFile("new.txt", "new\n")))
	door := w.tappedDoor("-p spawn")
	exec := func(prompt string) acpExchange {
		return acpxExchange(w, w.launch(w.Command(w.ctx, "acpx", "--agent", door, "--format=json", "--approve-all", "exec", prompt)).exits(0))
	}
	w.contains(exec("Look.").said(), "# Scratch project")
	written := exec("Write.")
	equal(w, "requests to write", len(written.Asked), 1)
	w.contains(written.calls(), `"path":"`+w.Path("new.txt"), `"newText":"new\n"`)
	equal(w, "the file", output(w.Path("new.txt")).String(), "new\n")
}
