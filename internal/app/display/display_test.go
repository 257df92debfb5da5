package display

import (
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
	"pgregory.net/rapid"

	"github.com/dsh-gateway/dsh-gateway/seam"
)

func check(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestControlCharactersAreSpelledOut(t *testing.T) {
	for text, want := range map[string]string{
		"plain\n\ttext, 日本語 👩‍💻": "plain\n\ttext, 日本語 👩‍💻",
		"one\r\ntwo\rthree":      "one\ntwo\\rthree",
		"\x1b]0;title\a":         `\x1b]0;title\a`,
		"\u009b2J\x7f":           `\u009b2J\x7f`,
		"\u202eexe.txt":          `\u202eexe.txt`,
		"\x9b2J":                 "\ufffd2J",
	} {
		check(t, Safe(text), want)
	}
	check(t, Line(" one\n\ttwo\x00 "), `one two\x00`)
}

func eventsSaying(text string) []seam.Event {
	tool := &seam.ToolCall{Name: text, Title: text, Diffs: []seam.FileDiff{{Path: text, Hunks: text}}}
	events := []seam.Event{
		{Type: seam.EventApproval, Approval: &seam.Approval{Tool: text, Action: text}},
		{Type: seam.EventResult, Result: &seam.Result{Outcome: seam.Outcome{StopReason: seam.StopReason(text), Diagnostic: text}}},
		{Type: seam.EventPlan, Plan: []seam.PlanStep{{Text: text, Status: text}}},
	}
	for _, kind := range []seam.EventType{
		seam.EventMessage, seam.EventText, seam.EventThought, seam.EventToolCall, seam.EventToolResult, seam.EventNotice, seam.EventProgress,
	} {
		events = append(events, seam.Event{Type: kind, From: text, Text: text, Tool: tool})
	}
	return events
}

func TestEveryViewKeepsTextAsText(t *testing.T) {
	pieces := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{"\x1b[2J", "\r", "\n", "\t", "\xff", "\u009b", "\u202e", "\n12:00:00 completed"}))
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(pieces).Draw(t, "pieces"), "")
		var log, live, tree strings.Builder
		transcript, progress := Transcript{W: &log}, NewProgress(&live, "/project")
		defer progress.Close()
		events := eventsSaying(text)
		for _, event := range events {
			progress.Add(event)
			if err := transcript.Add(event); err != nil {
				t.Fatal(err)
			}
		}
		if err := Tree(&tree, []seam.Child{{ID: "a", Label: text, Provider: text, Match: text}}); err != nil {
			t.Fatal(err)
		}
		obeyed := func(r rune) bool { return r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Bidi_Control) }
		if all := log.String() + live.String() + tree.String(); !utf8.ValidString(all) || strings.ContainsFunc(all, obeyed) {
			t.Errorf("a terminal would obey %q", all)
		}
		headings := 0
		for line := range strings.Lines(log.String()) {
			if !strings.HasPrefix(line, "    ") {
				headings++
			}
		}
		if headings > len(events) || strings.Count(tree.String(), "\n") != 2 {
			t.Errorf("the text forged a line in:\n%s%s", &log, &tree)
		}
	})
}

var work = []seam.Event{
	{Type: seam.EventMessage, From: "person:/project", Text: "Fix it."},
	{Type: seam.EventText, ID: "1", Text: "On "},
	{Type: seam.EventUsage, Usage: &seam.Usage{}},
	{Type: seam.EventText, ID: "1", Text: "it.\nNow."},
	{Type: seam.EventToolCall, Tool: &seam.ToolCall{Name: "Edit", Title: "/project/a.go"}},
	{Type: seam.EventToolResult, Tool: &seam.ToolCall{Diffs: []seam.FileDiff{{Path: "/project/a.go", Hunks: "@@ -1 +1,2 @@\n-a\n+b\n+c\n"}}}},
	{Type: seam.EventApproval, Approval: &seam.Approval{Tool: "Bash", Action: "make"}},
	{Type: seam.EventText, ID: "2", Text: "Done."},
}

func TestTranscript(t *testing.T) {
	var got strings.Builder
	transcript := Transcript{W: &got}
	for _, event := range work {
		event.Time = time.Date(2026, 1, 1, 9, 0, 0, 0, time.Local)
		if err := transcript.Add(event); err != nil {
			t.Fatal(err)
		}
	}
	if err := transcript.Close(); err != nil {
		t.Fatal(err)
	}
	check(t, got.String(), `09:00:00 message from person
    Fix it.
09:00:00 agent
    On it.
    Now.
09:00:00 → Edit /project/a.go
09:00:00 ← done
    /project/a.go
    @@ -1 +1,2 @@
    -a
    +b
    +c
09:00:00 denied: Bash make
09:00:00 agent
    Done.
`)
}

func TestProgressOffATerminalIsPlainLines(t *testing.T) {
	var got strings.Builder
	progress := NewProgress(&got, "/project")
	for _, event := range work {
		progress.Add(event)
	}
	progress.Close()
	check(t, got.String(), "→ Edit a.go\n  a.go +2 -1\ndenied: Bash make\n")
}

func TestLiveLineFollowsTheEndOfTheTextAndIsErased(t *testing.T) {
	var screen strings.Builder
	progress := NewProgress(&screen, "/project")
	tty, err := os.Open(os.DevNull) // It has no width, so the default applies.
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = tty.Close() }()
	progress.tty = tty
	progress.Add(seam.Event{Type: seam.EventText, Text: "Earlier.\n" + strings.Repeat("語", 1000) + "\x1b[2J"})
	progress.print(nil)
	progress.Close()
	const erase = "\r" + ansi.EraseEntireLine
	line, erased := strings.CutSuffix(strings.TrimPrefix(screen.String(), erase), erase)
	if !erased || !strings.HasSuffix(line, `語\x1b[2J`) || line != Line(line) || ansi.StringWidth(line) > 200 {
		t.Errorf("the screen got %q", &screen)
	}
}

func TestTreePutsEachChildUnderItsParent(t *testing.T) {
	var children []seam.Child
	for _, pair := range [][2]string{{"a", ""}, {"b", "unlisted"}, {"a1", "a"}, {"a2", "a"}, {"a11", "a1"}} {
		children = append(children, seam.Child{ID: pair[0], Parent: pair[1], Provider: "codex", Mode: seam.OneShot, State: seam.Running, DurationMs: 1234, Label: "Work",
			Created: time.Date(2026, 3, 4, 5, 6, 7, 0, time.Local).UTC()})
	}
	var got strings.Builder
	if err := Tree(&got, children); err != nil {
		t.Fatal(err)
	}
	check(t, got.String(), `ID       PROVIDER  MODE      STATE    OUTCOME  STARTED           TIME   LABEL
a        codex     one-shot  running  -        2026-03-04 05:06  1.23s  Work
├─a1     codex     one-shot  running  -        2026-03-04 05:06  1.23s  Work
│ └─a11  codex     one-shot  running  -        2026-03-04 05:06  1.23s  Work
└─a2     codex     one-shot  running  -        2026-03-04 05:06  1.23s  Work
b        codex     one-shot  running  -        2026-03-04 05:06  1.23s  Work
`)
}

func TestSummaryLeavesOutWhatIsUnknown(t *testing.T) {
	result := seam.Result{Outcome: seam.Outcome{StopReason: seam.Errored, Failure: seam.FailureAuth}, DurationMs: 61_400}
	check(t, Summary(result), "error (auth) in 1m1s")
	result.Usage = seam.Usage{InputTokens: new(int64(100)), OutputTokens: new(int64(0)), CostUSD: new(0.5)}
	result.Denials = make([]seam.Approval, 2)
	check(t, Summary(result), "error (auth) in 1m1s, 100 tokens in, 0 out, $0.5000, 2 denied")
}

func TestShellWordsSurviveAShell(t *testing.T) {
	words := []string{"plain", "", "two words", "it's", `"$HOME"`, "`echo`", "*", "~", "a;b", "line\nbreak", `back\slash`}
	got, err := exec.CommandContext(t.Context(), "sh", "-c", `printf '%s|' `+ShellWords(words...)).Output()
	if err != nil {
		t.Fatal(err)
	}
	check(t, string(got), strings.Join(words, "|")+"|")
}

func TestAQuestionShowsWhereAndWhatAsText(t *testing.T) {
	var shown strings.Builder
	approval := seam.Approval{Action: "rm -r build\n  in /fake", Directory: "/a\x1b[2J", Diff: "Delete /b\n-\u202e\n", Reason: "To tidy."}
	if err := Questions(&shown, []seam.Question{{Approval: approval}}); err != nil {
		t.Fatal(err)
	}
	_, body, _ := strings.Cut(shown.String(), "\n")
	check(t, body, "    rm -r build\n      in /fake\n    \n    To tidy.\n  in /a\\x1b[2J\n  changes:\n    Delete /b\n    -\\u202e\n")
}
