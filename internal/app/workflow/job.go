package workflow

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/dsh-gateway/dsh-gateway/internal/app/workflow/script"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// A Job is what a run is to do. Unlike its request, it can change from one pass to the next.
type Job struct {
	Script script.Source `json:"script"`
	// Path is the file that the script was read from, if any.
	Path string          `json:"path,omitempty"`
	Args json.RawMessage `json:"args,omitempty"`
	// Concurrency is how many agents and commands may run at once. Zero goes by the machine.
	Concurrency int     `json:"concurrency,omitempty"`
	Routes      []Route `json:"routes,omitempty"`
	// Backends, unless nil, are the only providers that the script may use, each with the
	// options of its tool row.
	Backends map[string]seam.Request `json:"backends,omitempty"`
	// MaxAgents, unless zero, replaces the usual limit.
	MaxAgents int `json:"maxAgents,omitempty"`
	// RerunCut lets this pass repeat work that was cut while it could write to the workspace.
	RerunCut bool `json:"rerunCut,omitempty"`
}

// A Route sends the agents whose label or phase matches to a provider.
type Route struct {
	// Pattern may hold * for any text, and ? for one character.
	Pattern  string `json:"pattern"`
	Provider string `json:"provider"`
}

// ParseRoute reads PATTERN=PROVIDER.
func ParseRoute(text string) (Route, error) {
	i := strings.LastIndex(text, "=")
	if i <= 0 || i == len(text)-1 {
		return Route{}, invalid("the route %q is not PATTERN=PROVIDER, as in 'review*=codex'", text)
	}
	return Route{text[:i], text[i+1:]}, nil
}

func (r Route) compile() *regexp.Regexp {
	wildcards := strings.NewReplacer(`\*`, ".*", `\?`, ".")
	return regexp.MustCompile("(?is)^" + wildcards.Replace(regexp.QuoteMeta(strings.ToValidUTF8(r.Pattern, "?"))) + "$")
}

// maxArgs leaves room for the script in one message.
const maxArgs = 4 << 20

func (j Job) validate() error {
	switch text := j.Script.Text; {
	case strings.TrimSpace(text) == "":
		return invalid("the script %s is empty; a script calls agent(prompt), and returns its result", j.Script.Name)
	case len(text) > script.MaxSize:
		return invalid("the script %s is larger than %d KiB; pass its data as args", j.Script.Name, script.MaxSize>>10)
	case !utf8.ValidString(text):
		return invalid("the script %s is not UTF-8 text; save it as that", j.Script.Name)
	case strings.HasPrefix(strings.TrimSpace(text), "```"):
		return invalid("the script %s begins with a Markdown fence; remove that, and the one at its end", j.Script.Name)
	case j.Concurrency < 0:
		return invalid("the concurrency cannot be negative; leave it out to go by the machine's memory")
	case j.Args == nil:
	case len(j.Args) > maxArgs:
		return invalid("the args are larger than %d MiB; put the material in a file, and name that", maxArgs>>20)
	case !json.Valid(j.Args) || !utf8.Valid(j.Args):
		return invalid(`the args are not JSON in UTF-8; write them as in {"files": ["a.go"]}`)
	case j.Script.Dialect() == script.Dsh && !bytes.HasPrefix(bytes.TrimSpace(j.Args), []byte("{")):
		return invalid(`%s has no "export const meta", so it is in dsh's dialect, whose args are one JSON object`, j.Script.Name)
	}
	return nil
}

// orders is the job as a message: a comment with all else, and then the script, for whoever reads the transcript.
func (j Job) orders() string {
	text := j.Script.Text
	j.Script.Text = ""
	var header strings.Builder
	encoder := json.NewEncoder(&header)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(j) // Only bad args can fail, and validate refuses those.
	return "// " + header.String() + text
}

func parseOrders(orders string) (job Job, _ error) {
	header, text, _ := strings.Cut(strings.TrimPrefix(orders, "// "), "\n")
	decoder := json.NewDecoder(strings.NewReader(header))
	decoder.DisallowUnknownFields() // One could be a restriction.
	if err := decoder.Decode(&job); err != nil {
		return Job{}, fmt.Errorf("this gateway does not understand the run's job (%w); upgrade it, or start a new run", err)
	}
	job.Script.Text = text
	return job, nil
}
