package script

import (
	"context"
	"crypto/sha256"
	"embed"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/dop251/goja"
	"github.com/dop251/goja/parser"
)

// globals hold the JavaScript that gives a script its functions. Each file exports one
// function, and types.d.ts says how they fit together.
//
//go:embed globals/*.js
var globals embed.FS

// A machine is the script's side of the process.
type machine struct {
	vm      *goja.Runtime
	deliver goja.Callable

	progress Progress
	// waiting has the size of each call that has no reply yet, and load their sum.
	waiting                         map[int]int
	load                            int
	agents, maxAgents, steps, notes int
}

func newMachine() *machine {
	m := &machine{vm: goja.New(), waiting: map[int]int{}}
	m.vm.SetParserOptions(parser.WithDisableSourceMaps) // As in compile, for eval.
	m.vm.SetMaxCallStackSize(maxDepth)
	return m
}

func (m *machine) advance(ctx context.Context, work func() error) Progress {
	m.progress = Progress{}
	if fault := m.watch(ctx, work); fault != nil {
		return Progress{Fault: fault}
	}
	if p := &m.progress; !p.IsOver() && len(m.waiting) == 0 {
		p.Fault = &Fault{Message: "the script waits for a promise that nothing can settle"}
	}
	return m.progress
}

func (m *machine) start(setup Setup) error {
	m.maxAgents = setup.MaxAgents
	m.vm.SetRandSource(rand.New(rand.NewChaCha8(sha256.Sum256([]byte(setup.Seed)))).Float64)
	body, err := m.function(setup.Source)
	if err != nil {
		return err
	}
	dialect := m.own(string(setup.Source.Dialect()))
	setup.Source.Text = ""
	given, _ := json.Marshal(setup) // It has just been read.
	host := m.vm.ToValue(map[string]any{
		"setup": string(given), "post": m.post, "end": m.end, "place": m.place, "reserve": m.reserve, "collate": collators{}.compare,
		"compile": func(name, text string) (goja.Value, error) { return m.function(Source{name, text}) },
	})
	language, _ := goja.AssertFunction(m.own("language"))
	core, _ := goja.AssertFunction(m.own("core"))
	if _, err := language(nil, host); err != nil {
		return err
	}
	deliver, err := core(nil, host, body, dialect, m.own("gateway"))
	m.deliver, _ = goja.AssertFunction(deliver)
	return err
}

// own returns the function of one file of globals.
func (m *machine) own(name string) goja.Value {
	file := "globals/" + name + ".js"
	text, _ := globals.ReadFile(file) // It is embedded.
	function, err := m.vm.RunProgram(goja.MustCompile(ownFile+file, "("+strings.Replace(string(text), "export default ", "", 1)+")", true))
	if err != nil {
		panic(err) // To name a function runs none of it.
	}
	return function
}

func (m *machine) function(source Source) (goja.Value, error) {
	program, _, err := compile(source)
	if err != nil {
		return nil, err
	}
	return m.vm.RunProgram(program)
}

func (m *machine) reply(reply Reply) error {
	m.load -= m.waiting[reply.ID]
	delete(m.waiting, reply.ID)
	text, _ := json.Marshal(reply) // It has just been read.
	_, err := m.deliver(nil, m.vm.ToValue(string(text)))
	return err
}

// post takes a call. It is here that the limits on calls are kept, out of the script's reach.
func (m *machine) post(text string) error {
	var call Call
	if err := json.Unmarshal([]byte(text), &call); err != nil {
		return err
	}
	call.Label, call.Phase = clip(call.Label, 200), clip(call.Phase, 200)
	if call.Kind.IsNote() {
		m.note(call)
		return nil
	}
	count, limit, what := &m.steps, maxSteps, "other steps and timers"
	if call.Kind.IsAgent() {
		count, limit, what = &m.agents, m.maxAgents, "agents"
	}
	m.waiting[call.ID], m.load = len(text), m.load+len(text)
	if *count++; *count > limit {
		m.halt("it has asked for more than %d %s, the limit of one run", limit, what)
	} else if m.load > maxWaiting {
		m.halt("its waiting calls hold more than %d MiB of text; name files instead of quoting them", maxWaiting>>20)
	}
	m.progress.Calls = append(m.progress.Calls, call)
	return nil
}

func (m *machine) note(call Call) {
	switch m.notes++; {
	case m.notes <= maxNotes:
		call.Text = clip(call.Text, maxNote)
		m.progress.Calls = append(m.progress.Calls, call)
	case m.notes == maxNotes+1:
		m.progress.Calls = append(m.progress.Calls, Call{Work: Work{Kind: Log, Text: fmt.Sprintf("The script has logged %d lines, and the rest are dropped.", maxNotes)}})
	}
}

// end takes what the script has returned as JSON or, if that is empty, what it has thrown.
func (m *machine) end(returned, place, thrown string) {
	switch {
	case returned == "":
		m.progress.Fault = &Fault{Place: clip(place, 200), Message: clip(thrown, maxNote/2)}
	case len(returned) > maxResult || !json.Valid([]byte(returned)):
		m.progress.Fault = &Fault{Message: fmt.Sprintf("the script's result is not JSON of at most %d MiB; have an agent write it to a file", maxResult>>20)}
	default:
		m.progress.Returned = returned
	}
}

func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}
