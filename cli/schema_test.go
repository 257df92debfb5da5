package cli

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/tier"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// expressionSchema is a tagged union that has a strict form, so Codex is sent it as one.
func expressionSchema() string {
	const operand = `{"anyOf":[{"$ref":"#/$defs/neg"},{"$ref":"#/$defs/abs"},{"$ref":"#/$defs/sqrt"},{"type":"number","minimum":0}]}`
	var operators []string
	for _, name := range []string{"neg", "abs", "sqrt"} {
		operators = append(operators, fmt.Sprintf(`%[1]q:{"type":"object","properties":{"op":{"const":%[1]q},"of":%s},"required":["op","of"]}`, name, operand))
	}
	return `{"type":"object","properties":{"tree":` + operand + `},"required":["tree"],"$defs":{` + strings.Join(operators, ",") + `}}`
}

func expression(depth int, leaf string) string {
	return `{"tree":` + strings.Repeat(`{"of":`, depth) + leaf + strings.Repeat(`,"op":"sqrt"}`, depth) + `}`
}

func TestCostlySchemasGetAnAnswerOrARefusal(t *testing.T) {
	tier.All(t)
	t.Parallel()
	for _, provider := range []string{"spawn", "codex", "claude-code"} {
		t.Run(provider, func(t *testing.T) {
			answer := func(text string) scripted.Script {
				return func(*scripted.Request) scripted.Reply { return scripted.Answer(text) }
			}
			w := newWorld(t, cues{
				"Nest.":     answer(expression(30, "2")),
				"Slip.":     answer(expression(30, "-2")),
				"Overflow.": answer(expression(1, "1e-999999999")),
			})
			w.must(w.WriteFile("tree.json", expressionSchema()))
			w.must(w.WriteFile("tiny.json", `{"type":"object","properties":{"n":{"multipleOf":1e-999999999}}}`))
			run := func(schema, prompt string, flags ...string) *process {
				return w.spawn(append([]string{"run", "-p", provider, "--schema", schema, prompt}, flags...)...)
			}

			refused := run("tiny.json", "Nest.")
			refused.exits(exitRefused)
			w.contains(refused.stderr.String(), "UNSUPPORTED_SCHEMA", "use smaller exponents")
			equal(w, "requests for a refused schema", len(w.Model.Requests()), 0)

			equal(w, "a deep answer", run("tree.json", "Nest.").exits(0), expression(30, "2")+"\n")

			failures := map[string]string{"Slip.": "/tree" + strings.Repeat("/of", 30) + " breaks the rule"}
			if provider != "claude-code" { // JavaScript rounds the number before the gateway sees it.
				failures["Overflow."] = "ask for such a number as a string"
			}
			for prompt, diagnostic := range failures {
				result := decode[seam.Result](w, run("tree.json", prompt, "--json").exits(exitFailed))
				equal(w, "failure", result.Failure, seam.FailureSchema)
				w.contains(result.Diagnostic, diagnostic)
			}
		})
	}
}

func TestPatternsThatLookAheadAreCheckedOnEveryRuntime(t *testing.T) {
	t.Parallel()
	for _, provider := range []string{"spawn", "codex", "claude-code", "dsh"} {
		t.Run(provider, func(t *testing.T) {
			if provider == "dsh" {
				tier.All(t)
			}
			var answers atomic.Int32
			w := newWorld(t, cues{"Name it.": func(*scripted.Request) scripted.Reply {
				return scripted.Answer([]string{`{"host":"far.too.long.example"}`, `{"host":"example.com"}`}[min(answers.Add(1)-1, 1)])
			}})
			w.must(w.WriteFile("host.json", `{"type":"object","properties":{"host":{"type":"string","pattern":"^(?=.{1,12}$)[a-z.]+$"}}}`))
			equal(w, "the repaired answer", w.run("run", "-p", provider, "--schema", "host.json", "Name it."), `{"host":"example.com"}`+"\n")
		})
	}
}

func TestClaudeCodeStillGetsPlainReferencesAsAToolsSchema(t *testing.T) {
	w := newWorld(t, cues{"Count.": scripted.Steps(scripted.Answer(`{"count":3}`))})
	w.must(w.WriteFile("schema.json", `{"type":"object","properties":{"count":{"$ref":"#/$defs/n"}},"$defs":{"n":{"type":"integer"}}}`))
	equal(w, "the answer", w.run("run", "-p", "claude-code", "--schema", "schema.json", "Count."), `{"count":3}`+"\n")
	w.contains(string(w.asked("Count.").Schema), "integer")
}
