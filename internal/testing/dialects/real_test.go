package dialects

import (
	"html"
	"regexp"
	"strings"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
)

// parentCue tells the conversation that calls an engine's tool from those of its agents.
const parentCue = "Run the script."

func (s script) call(tool string, more map[string]any) scripted.Reply {
	more["script"] = s.source
	if s.args != nil {
		more["args"] = s.args
	}
	return scripted.Do(scripted.Named(tool, more))
}

// onDsh runs the scripts one after another in one turn of the real dsh.
func onDsh(t *testing.T, scripts []script) (results []string) {
	w := newWorld(t, func(r *scripted.Request) scripted.Reply {
		if r.Step() < len(scripts) {
			return scripts[r.Step()].call("workflow", map[string]any{"meta": map[string]string{"name": "case", "description": "A case."}})
		}
		return scripted.Say("Done.")
	})
	output, err := w.Command(t.Context(), "dsh", "--profile", "headless", parentCue).CombinedOutput()
	if err != nil {
		t.Fatalf("dsh: %v\n%s", err, output)
	}
	last, err := w.Model.Wait(t.Context(), func(r *scripted.Request) bool {
		return len(r.Results()) == len(scripts) && r.Said(scripted.User, parentCue)
	})
	expect.NoError(t, err)
	for _, told := range last.Results() {
		_, value, completed := strings.Cut(told, "Return value:")
		results = append(results, resultOf(t, value, completed))
	}
	return results
}

var notified = regexp.MustCompile(`(?s)<result>(.*?)</result>`)

// onClaudeCode runs each script in a turn of one session of the real Claude Code.
func onClaudeCode(t *testing.T, scripts []script) (results []string) {
	next := make(chan script, 1)
	w := newWorld(t, func(r *scripted.Request) scripted.Reply {
		select {
		case s := <-next:
			return s.call("Workflow", map[string]any{})
		default:
		}
		turn := r.Since(parentCue)
		return scripted.Say(turn.LastResult() + turn.Prompt())
	})
	session, err := w.OpenClaude(t.Context(), "--allowedTools", "Workflow")
	expect.NoError(t, err)
	for _, s := range scripts {
		next <- s
		expect.NoError(t, session.Type(parentCue))
		told, err := session.Answer()
		if err == nil && strings.Contains(told, "launched") && !strings.Contains(told, "<status>") {
			told, err = session.Answer()
		}
		expect.NoError(t, err)
		value := "null"
		if match := notified.FindStringSubmatch(told); match != nil {
			value = html.UnescapeString(match[1])
		}
		results = append(results, resultOf(t, value, strings.Contains(told, "<status>completed</status>")))
	}
	expect.NoError(t, session.Close())
	return results
}
