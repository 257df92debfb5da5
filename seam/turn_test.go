package seam

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

	"github.com/dsh-gateway/dsh-gateway/internal/core/fault"
	"github.com/dsh-gateway/dsh-gateway/internal/core/task"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/wire"
)

func TestEveryTurnEndsTruthfully(t *testing.T) {
	text := func(id, text string) Event { return Event{Type: EventText, ID: id, Text: text} }
	call, done := Event{Type: EventToolCall}, Outcome{StopReason: Completed}
	for name, test := range map[string]struct {
		events  []Event
		outcome Outcome
		err     error
		want    string // stop reason, failure and output
	}{
		"last message":        {[]Event{text("a", "first"), text("b", "sec"), text("b", "ond")}, done, nil, "completed//second"},
		"blank last message":  {[]Event{text("a", "answer"), text("b", " \n")}, done, nil, "completed//answer"},
		"messages without id": {[]Event{text("", "remark"), call, text("", "answer")}, done, nil, "completed//answer"},
		"no answer":           {nil, done, nil, "error/empty/"},
		"only a remark":       {[]Event{text("a", "let me look"), call}, done, nil, "error/empty/let me look"},
		"failure":             {[]Event{text("a", "part")}, Failed(FailureAuth, "401"), nil, "error/auth/part"},
		"unclassed failure":   {nil, Outcome{StopReason: Errored}, nil, "error/model/"},
		"token limit":         {[]Event{text("a", "part")}, Outcome{StopReason: MaxTokens}, nil, "max-tokens//part"},
		"no reason":           {[]Event{text("a", "part")}, Outcome{}, nil, "error/protocol/part"},
		"dead runtime":        {[]Event{text("a", "part")}, done, errors.New("killed"), "error/crash/part"},
		"broken protocol":     {[]Event{text("a", "part")}, Outcome{}, wire.ErrProtocol, "error/protocol/part"},
		"values beyond JSON":  {[]Event{{Type: EventUsage, Usage: &Usage{CostUSD: new(math.NaN())}}}, Outcome{StopReason: Errored, RetryAt: time.Unix(1<<41, 0)}, nil, "error/model/"},
		"forged result":       {[]Event{{Type: EventResult, Result: &Result{Output: "forged"}}}, done, nil, "error/empty/"},
	} {
		t.Run(name, func(t *testing.T) {
			result := newRig(t, func(f fakeTurn) (Outcome, error) {
				for _, event := range test.events {
					f.emit(event)
				}
				return test.outcome, test.err
			}).run(Request{})
			if got := string(result.StopReason) + "/" + string(result.Failure) + "/" + result.Output; got != test.want {
				t.Errorf("got %s, want %s", got, test.want)
			}
			if (result.Diagnostic == "") != (result.StopReason == Completed) {
				t.Errorf("diagnostic %q", result.Diagnostic)
			}
		})
	}
}

func TestUsageAddsUpAndUnknownStaysNull(t *testing.T) {
	result := newRig(t, func(f fakeTurn) (Outcome, error) {
		for _, n := range []int64{100, 150} {
			f.emit(Event{Type: EventUsage, Usage: &Usage{InputTokens: &n}})
		}
		return f.say("ok")
	}).run(Request{})
	if got, want := asJSON(result.Usage), `{"inputTokens":250,"cachedInputTokens":null,"outputTokens":null,"costUSD":null}`; got != want {
		t.Errorf("got %s", got)
	}
}

func TestSecretsAreNeverStored(t *testing.T) {
	r := newRig(t, func(f fakeTurn) (Outcome, error) {
		f.emit(Event{Type: EventToolCall, Tool: &ToolCall{Title: "own-secret", Input: json.RawMessage(`["own-secret"]`), Diffs: []FileDiff{{Hunks: "+own-secret"}}}})
		f.emit(Event{Type: EventToolResult, Text: strings.Join(f.spec.Env, "\n"), Tool: &ToolCall{Input: json.RawMessage("not JSON")}})
		f.spec.Approve(f.ctx, Approval{Tool: "sh", Action: "echo own-secret", Allowed: true})
		for piece := range strings.SplitSeq("it is own-|sec|ret", "|") {
			f.emit(Event{Type: EventText, Text: piece})
		}
		return Failed(FailureAuth, "own-secret %s", strings.Repeat("é", fault.MaxDiagnostic)), nil
	})
	result := r.run(Request{})
	if d := result.Diagnostic; len(d) > fault.MaxDiagnostic || !utf8.ValidString(d) || !strings.HasSuffix(d, "Check the provider's login or API key, then try again.") {
		t.Errorf("diagnostic of %d bytes: %q", len(d), d)
	}
	if want := []Approval{{Tool: "sh", Action: "echo [secret]"}}; !slices.Equal(result.Denials, want) {
		t.Errorf("denials %+v", result.Denials)
	}
	files, _ := filepath.Glob(filepath.Join(r.options.Home, "state.db*"))
	r.must(errors.Join(r.service.Close(), r.db.Close()))
	var stored []byte
	for _, file := range files {
		data, _ := os.ReadFile(file)
		stored = append(stored, data...)
	}
	if text := string(stored); strings.Contains(text, "-secret") || !strings.Contains(text, "it is [secret]") {
		t.Error("the store holds a secret, or not the answer")
	}
}

func TestSchemaGetsOneRepair(t *testing.T) {
	schema := json.RawMessage(`{"type":"object","properties":{"n":{"type":"integer","minimum":1}},"required":["n"]}`)
	for name, test := range map[string]struct {
		answers    []string
		structured string
	}{
		"at once":      {[]string{`{ "n": 9007199254740993, "more": 1 }`}, `{"n":9007199254740993,"more":1}`},
		"in a fence":   {[]string{"```json\n{\"n\":1}\n```"}, `{"n":1}`},
		"after repair": {[]string{"one", `{"n":1}`}, `{"n":1}`},
		"never":        {[]string{"{}", `{"n":"private"}`}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			var prompts []string
			result := newRig(t, func(f fakeTurn) (Outcome, error) {
				prompts = append(prompts, f.Text)
				return f.say(test.answers[min(len(prompts), len(test.answers))-1])
			}).run(Request{Schema: schema})
			if string(result.Structured) != test.structured || (result.Failure == FailureSchema) != (test.structured == "") || len(prompts) != len(test.answers) {
				t.Errorf("got %+v after %d turns", result, len(prompts))
			}
			if len(prompts) > 1 && !strings.Contains(prompts[1], string(schema)) {
				t.Errorf("the repair was asked for with %q", prompts[1])
			}
			if d := result.Diagnostic; d != "" && (strings.Contains(d, "private") || !strings.Contains(d, "/n breaks the rule at #/properties/n/type")) {
				t.Errorf("diagnostic %q", d)
			}
		})
	}
}

func TestDeadlines(t *testing.T) {
	const tick = 100 * time.Millisecond
	chatter := func(f fakeTurn) {
		f.accept()
		for i := 0; i < 50 && f.ctx.Err() == nil; i++ {
			time.Sleep(tick)
			f.emit(Event{Type: EventProgress})
		}
	}
	for name, test := range map[string]struct {
		timeout time.Duration
		work    func(fakeTurn)
		says    string // empty if the turn is to complete
	}{
		"silence":            {0, func(f fakeTurn) { _, _ = f.hang() }, "silent for 1s"},
		"progress is life":   {0, chatter, ""},
		"overall":            {20 * tick, chatter, "timeout of 2s"},
		"a tool pauses":      {0, func(f fakeTurn) { f.spec.Tools[0].Call(f.ctx, nil, nil) }, ""},
		"a person pauses":    {0, func(f fakeTurn) { f.spec.Approve(f.ctx, Approval{}) }, ""},
		"silence after":      {0, func(f fakeTurn) { f.spec.Approve(f.ctx, Approval{}); _, _ = f.hang() }, "silent for 1s"},
		"deaf to its cancel": {0, func(f fakeTurn) { f.accept(); time.Sleep(100 * tick) }, "silent for 1s"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := newRig(t, func(f fakeTurn) (Outcome, error) {
					test.work(f)
					if f.ctx.Err() != nil {
						return Outcome{StopReason: Aborted}, nil
					}
					return f.say("done")
				})
				r.settings.Backends[0].SilenceTimeout = 10 * tick
				r.options.Tools = func(*Caller, Reach) []Tool {
					return []Tool{{Call: func(context.Context, json.RawMessage, func(string)) ToolResult {
						time.Sleep(50 * tick)
						return ToolResult{}
					}}}
				}
				r.moveTo(r.options.Home)
				result := r.run(Request{Timeout: test.timeout, Approve: func(context.Context, Approval) bool { time.Sleep(50 * tick); return true }})
				if test.says == "" && result.StopReason != Completed || test.says != "" && (result.Failure != FailureTimeout || !strings.Contains(result.Diagnostic, test.says)) {
					t.Errorf("got %+v", result.Outcome)
				}
				time.Sleep(100 * tick) // Lets a deaf provider return.
			})
		})
	}
}

func TestSilenceIsAllowedWhileAChildIsLive(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, obedient)
		r.settings.Backends[0].SilenceTimeout = time.Second
		r.must(r.service.Register(Backend{Name: "patient", Provider: r.fake, SilenceTimeout: 5 * time.Second}))
		parent := r.start(r.Caller, Request{})
		r.start(r.as(parent), Request{Provider: "patient"})
		if result := r.result(parent); result.Failure != FailureTimeout || result.DurationMs < 5000 {
			t.Errorf("got %+v", result)
		}
	})
}

func TestRunStopsItsChildWhenCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	r := newRig(t, func(f fakeTurn) (Outcome, error) {
		_, _ = f.say("partial")
		cancel()
		return f.hang()
	})
	if result, err := r.Run(ctx, withDefaults(Request{})); err != nil || result.StopReason != Aborted || result.Output != "partial" {
		t.Errorf("got %+v, %v", result, err)
	}
}

func TestFloodIsStoredWholeAndInOrder(t *testing.T) {
	var want strings.Builder
	r := newRig(t, func(f fakeTurn) (Outcome, error) {
		for i := range 3000 {
			piece := task.NewID()
			want.WriteString(piece)
			f.emit(Event{Type: EventText, ID: string(rune('a' + i/2%2)), Text: piece})
		}
		return Outcome{StopReason: Completed}, nil
	})
	var got strings.Builder
	var types []EventType
	for event, err := range r.Events(t.Context(), r.start(r.Caller, Request{}), 0, true) {
		r.must(err)
		if event.Type == EventText {
			got.WriteString(event.Text)
		}
		types = append(types, event.Type)
	}
	order := []EventType{EventStart, EventMessage, EventSession, EventText, EventResult, EventEnd}
	if got.String() != want.String() || !slices.Equal(slices.Compact(types), order) {
		t.Errorf("got %d of %d bytes, in events %v", got.Len(), want.Len(), slices.Compact(types))
	}
}
