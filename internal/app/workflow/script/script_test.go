package script

import (
	"strings"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/tier"
)

const meta = "export const meta = {name: 'n', description: 'd'};"

// play runs a script to its end, and answers each call at once.
func play(t *testing.T, text string) (last Progress, calls []Call) {
	t.Helper()
	process, err := Launch()
	expect.NoError(t, err)
	defer process.Close()
	last, err = process.Start(t.Context(), Setup{Source: Source{"test.js", text}, MaxAgents: MaxAgents})
	for answered := 0; ; answered++ {
		expect.NoError(t, err)
		if calls = append(calls, last.Calls...); last.IsOver() {
			return last, calls
		}
		last, err = process.Reply(t.Context(), Reply{ID: calls[answered].ID, Value: []byte(`{"ok": true, "value": "done"}`)})
	}
}

func TestARunawayEndsWithItsLineAndCannotCatchThat(t *testing.T) {
	tier.All(t)
	t.Parallel()
	const memory, time = "MiB of memory", "endless loop"
	for name, runaway := range map[string]struct{ line, says string }{
		"an endless loop":         {"while (true) {}", time},
		"a loop of awaits":        {"for (;;) await null", time},
		"a match without end":     {`/^(?=a)(a+)+$/.test('a'.repeat(99) + 'b')`, time},
		"a growing list":          {"for (const all = [];;) all.push('x'.repeat(1e6) + all.length)", memory},
		"one huge string":         {"'x'.repeat(2 ** 30).length", memory},
		"one huge array":          {"new Array(1e9).fill(1)", memory},
		"one huge buffer":         {"globalThis.kept = new Uint8Array(2 ** 31).fill(1)", memory},
		"more than a machine has": {"'x'.repeat(2 ** 44)", memory},
		"the same, as a buffer":   {"new ArrayBuffer(2 ** 44)", memory},
		"an endless recursion":    {"(function again() { again() })()", "endless recursion"},
		"agent 1,001":             {"for (;;) await agent('Go.').catch(() => {})", "more than 1000 agents"},
		"the same, side by side":  {"await parallel(Array(1001).fill(() => agent('Go.')))", "more than 1000 agents"},
		"too much text":           {"for (const big = 'x'.repeat(7e6);;) agent(big)", "MiB of text"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			last, _ := play(t, "await agent('First.')\ntry {\n"+runaway.line+"\n} catch {}\nreturn 'caught'")
			if last.Fault == nil || !last.Fault.Runaway {
				t.Fatalf("it ended with %s, %+v", last.Returned, last.Fault)
			}
			expect.Equal(t, "the place", last.Fault.Place, "test.js:3")
			// On a slow machine, the limit on time can come first.
			if !strings.Contains(last.Fault.Message, time) {
				expect.Contains(t, last.Fault.Message, runaway.says)
			}
		})
	}
}

func TestWhatAScriptThrowsHasItsLine(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"\nthrow new Error('no')":                                   "test.js:2: Error: no",
		"await agent('Go.')\nfunction f() {\nreturn null.x\n}\nf()": "test.js:3: TypeError",
		meta + "\n\nDate.now()":                                     "test.js:3: Error: the time of day",
		"\n\nawait agent('')":                                       "test.js:3: WorkflowError",
		"throw {reason: 'plain'}":                                   `{"reason":"plain"}`,
		"const a = {}; a.a = a; throw a":                            "[object Object]",
		"await parallel([() => { throw [1n] }]); throw 'went on'":   "went on",
		"\nfor (let s = 'x';;) s += s":                              "test.js:2: RangeError",
		"await new Promise(() => {})":                               "nothing can settle",
		"const a = {}; a.a = a; return a":                           "circular",
		"return 'x'.repeat(9e6)":                                    "at most 8 MiB",
	} {
		last, _ := play(t, text)
		if last.Fault == nil || last.Fault.Runaway {
			t.Fatalf("%q ended with %.99s, %+v", text, last.Returned, last.Fault)
		}
		expect.Contains(t, last.Fault.Error(), want)
	}
}

func TestAScriptHasOnlyTheLanguageAndItsGlobals(t *testing.T) {
	t.Parallel()
	last, _ := play(t, "return Object.keys(globalThis).sort().join(' ')")
	expect.Equal(t, "the globals", last.Returned, `"agent console gateway log parallel phase pipeline"`)
	last, _ = play(t, "return eval('1 //# sourceMappingURL=/dev/zero\\n//# sourceMappingURL=/dev/zero')")
	expect.Equal(t, "with a source map", last.Returned, "1")
}

func TestAFloodOfLinesIsCut(t *testing.T) {
	t.Parallel()
	last, calls := play(t, "log('x'.repeat(1e5)); for (let i = 0; i < 10100; i++) log('again')")
	expect.Equal(t, "the result", last.Returned, "null")
	expect.Equal(t, "the lines", []int{len(calls), len(calls[0].Text)}, []int{maxNotes + 1, maxNote + len("…")})
}

func FuzzCompile(f *testing.F) {
	for _, seed := range []string{
		"return 1", meta + "return 1", "export const meta", "export const meta = ", "export const meta = {name: `a`, ...b}", "export const meta = [,]",
		"export const meta = {name: 'n', description: 'd', list: [,1]}", "}, {", "} + {", "}\n(() => {", "/* */ export const meta = 1, b = 2", "\r\u2028(",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if program, _, err := compile(Source{"test.js", text}); (program == nil) == (err == nil) {
			t.Errorf("it gave %v and %v", program, err)
		}
	})
}
