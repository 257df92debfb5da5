package conformance

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dsh-gateway/dsh-gateway/seam"
)

func TestWhatFailsARun(t *testing.T) {
	modest := noShell
	modest.describe = func(d *seam.Description, _ []string) { d.Capabilities.AutoReview = false }
	mumbles := faulty{ending: func(e *ending) { e.succeed("Hm.") }}
	for name, test := range map[string]struct {
		provider faulty
		run      string
		options  Options
		want     string
		fails    bool
	}{
		"a missing shell":       {modest, "shell|unicode|workspace|auto-review", Options{}, "shell:fail unicode:pass workspace:fail<shell auto-review:skip", true},
		"no reply":              {mumbles, "reply|shell|workspace", Options{}, "reply:fail shell:fail<reply workspace:fail<reply", true},
		"failing fast":          {noShell, "shell|stream|unicode", Options{FailFast: true}, "shell:fail", true},
		"a known failure":       {noShell, "shell|unicode", Options{FailFast: true, KnownFailures: []string{"shell", "large"}}, "shell:fail unicode:pass", false},
		"one that passes":       {faulty{}, "shell", Options{KnownFailures: []string{"shell"}}, "shell:pass", true},
		"one that is blocked":   {noShell, "shell|workspace", Options{KnownFailures: []string{"shell", "workspace"}}, "shell:fail workspace:fail<shell", true},
		"one that is misspelt":  {faulty{}, "shell", Options{KnownFailures: []string{"shel"}}, "", true},
		"one that would be all": {faulty{}, "shell", Options{KnownFailures: []string{"reach"}}, "", true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var got []string
			test.options.Run = regexp.MustCompile("^(" + test.run + ")$")
			test.options.Report = func(r Result) { got = append(got, strings.TrimSuffix(r.Name+":"+r.Status+"<"+r.BlockedBy, "<")) }
			err := TestBackend(t.Context(), seam.Backend{Name: "faulty", Provider: test.provider}, test.options)
			if strings.Join(got, " ") != test.want || (err != nil) != test.fails {
				t.Errorf("got %q and the error %v, want %q and an error: %v", got, err, test.want, test.fails)
			}
		})
	}
}

func TestATimeoutSaysWhatWasAwaitedAndSeen(t *testing.T) {
	t.Parallel()
	hangs := faulty{spec: func(s *seam.Spec) { s.Trace(true, "the last word") }, ending: neverEnds.ending}
	got := runCheck(t, Options{patience: time.Second}, hangs, replies).Detail
	for _, want := range []string{"after 1s", "the turn to end after the model's reply", "requests to the model: 1", `last sent: "the last word"`, "last received: nothing"} {
		if !strings.Contains(got, want) {
			t.Errorf("%q lacks %q", got, want)
		}
	}
}

func TestKnownFailuresAsPeopleSaveThem(t *testing.T) {
	path := filepath.Join(t.TempDir(), "known.txt")
	for text, want := range map[string][]string{
		"":                    nil,
		"large\nusage\n":      {"large", "usage"},
		"# Not yet.\rlarge\r": {"large"},
		"\ufeff# Not yet.\r\n\r\n  large # too long\r\nusage": {"large", "usage"},
		"\xff\xfel\x00a\x00r\x00g\x00e\x00":                   {"large"},
	} {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if got, err := ReadKnownFailures(path); err != nil || !slices.Equal(got, want) {
			t.Errorf("%q gives %q and %v, want %q", text, got, err, want)
		}
	}
}
