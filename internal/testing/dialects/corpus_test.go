package dialects

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scratch"
	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/scratchtest"
)

// A script is one case. Its comments give its args, and what it returns here if that differs on purpose.
type script struct {
	name, source string
	args         json.RawMessage
	differs      string
}

const meta = "export const meta = {name: 'case', description: 'A case.'}\n"

var (
	argsComment    = regexp.MustCompile(`(?m)^// args: (.*)$`)
	differsComment = regexp.MustCompile(`(?m)^// differs: here it is (.*), since`)
)

func corpus(t *testing.T, dialect string) (scripts []script) {
	for _, name := range []string{"common", dialect} {
		archive, err := txtar.ParseFile("testdata/" + name + ".txtar")
		expect.NoError(t, err)
		for _, file := range archive.Files {
			s := script{name: file.Name, source: string(file.Data)}
			if match := argsComment.FindStringSubmatch(s.source); match != nil {
				s.args = json.RawMessage(match[1])
			}
			if match := differsComment.FindStringSubmatch(s.source); match != nil {
				s.differs = match[1]
			}
			if dialect == "claude-code" && !strings.Contains(s.source, "export const meta") {
				s.source = meta + s.source
			}
			scripts = append(scripts, s)
		}
	}
	return scripts
}

// newWorld has parent play the conversation that runs the scripts, if there is one.
func newWorld(t *testing.T, parent scripted.Script) *scratch.World {
	w := scratchtest.New(t, func(r *scripted.Request) scripted.Reply {
		if r.Said(scripted.User, parentCue) && (r.Offers("Workflow") || !order.MatchString(said(r))) && len(r.Tools) > 0 {
			return parent(r)
		}
		return agentReply(r)
	})
	expect.NoError(t,
		w.WriteFile(".claude/workflows/inner.js", "export const meta = {name: 'inner', description: 'd'}\nreturn agent(`<<say ${args?.word ?? typeof args}>>`)\n"),
		w.WriteFile(".claude/workflows/nests.js", "export const meta = {name: 'nests', description: 'd'}\nreturn workflow('inner')\n"))
	return w
}

var order = regexp.MustCompile(`<<(\w+) ?(.*?)>>`)

func said(r *scripted.Request) (all string) {
	for _, m := range r.Messages {
		if m.Role == scripted.User {
			all += m.Text + "\n"
		}
	}
	return all
}

func agentReply(r *scripted.Request) scripted.Reply {
	match := order.FindStringSubmatch(said(r))
	if match == nil {
		return scripted.Say("There is no order.")
	}
	switch verb, words := match[1], match[2]; verb {
	case "answer":
		return scripted.Answer(words)
	case "mend":
		if r.Step() == 0 {
			return scripted.Answer(`{"n": "wrong"}`)
		}
		return scripted.Answer(words)
	case "fail":
		return scripted.Fail(400, "The model fails.")
	case "blank":
		return scripted.Blank()
	case "hang":
		return scripted.Hang("")
	case "model":
		return scripted.Say(r.Model)
	case "prompt":
		return scripted.Say(r.Since("<<prompt>>").Messages[0].Text)
	default:
		return scripted.Say(words)
	}
}
