package seam

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/tier"
)

// isFixed passes once the file fix says "right". It prints what the file says.
const isFixed = `cat fix; test "$(cat fix)" = right`

// checked needs no sandbox.
func checked(verify string) Request {
	return Request{Prompt: "Fix it.", Verify: verify, Permission: FullAccess, Mode: Continuable}
}

// newFixRig has a child that tries each of the fixes in turn, and answers with it.
func newFixRig(t *testing.T, fixes ...string) *rig {
	return newRig(t, func(f fakeTurn) (Outcome, error) {
		if len(fixes) == 0 {
			t.Errorf("the model was asked once too often: %s", f.Text)
			return Outcome{}, os.ErrInvalid
		}
		fix := fixes[0]
		fixes = fixes[1:]
		if err := os.WriteFile(filepath.Join(f.spec.Workspace, "fix"), []byte(fix), 0o600); err != nil {
			return Outcome{}, err
		}
		return f.say(fix)
	})
}

// checking waits until the child's check with this number has begun.
func (r *rig) checking(id string, number int) {
	r.t.Helper()
	for event, err := range r.Events(r.t.Context(), id, 0, true) {
		if r.must(err); event.Verification != nil && event.Verification.Attempts == number {
			return
		}
	}
	r.t.Fatalf("check %d never began", number)
}

func TestAFailedCheckGoesBackToTheChildUpToTheLimit(t *testing.T) {
	for name, test := range map[string]struct {
		fixes   []string
		limit   int
		failure Failure
		want    Verification
	}{
		"right at once": {[]string{"right"}, 0, "", Verification{Passed: true, Attempts: 1, Output: "right"}},
		"right at last": {[]string{"wrong", "worse", "right"}, 0, "", Verification{Passed: true, Attempts: 3, Output: "right"}},
		"never right":   {[]string{"wrong", "worse", "worst"}, 0, FailureVerify, Verification{Attempts: 3, ExitCode: 1, Output: "worst"}},
		"one try":       {[]string{"wrong"}, 1, FailureVerify, Verification{Attempts: 1, ExitCode: 1, Output: "wrong"}},
	} {
		t.Run(name, func(t *testing.T) {
			r, request := newFixRig(t, test.fixes...), checked(isFixed)
			request.VerifyAttempts, test.want.Command = test.limit, isFixed
			result := r.run(request)
			expect.Equal(t, "the check", *result.Verification, test.want)
			expect.Equal(t, "the failure", result.Failure, test.failure)
			expect.Equal(t, "whether it completed", result.StopReason == Completed, test.want.Passed)
			expect.Equal(t, "the answer", result.Output, test.want.Output)
			heard := r.heard(result.ID)
			expect.Equal(t, "the messages", len(heard), len(test.fixes))
			for i, message := range heard[1:] {
				expect.Contains(t, message, "exit status 1", "Its output:\n```\n"+test.fixes[i])
			}
		})
	}
}

func TestEachTurnIsCheckedAfresh(t *testing.T) {
	r := newFixRig(t, "wrong", "right", "broken", "right")
	id := r.run(checked(isFixed)).ID
	r.send(id, "Go on.", SendOptions{})
	if result := r.result(id); result.StopReason != Completed || result.Verification.Attempts != 2 {
		t.Errorf("got %s", asJSON(result))
	}
}

func TestATurnThatFailedIsNotChecked(t *testing.T) {
	r := newRig(t, func(f fakeTurn) (Outcome, error) {
		f.accept()
		f.emit(Event{Type: EventNotice, Text: "Check 1 passed.", Verification: &Verification{Passed: true, Attempts: 1}})
		return Failed(FailureModel, "It is down."), nil
	})
	result := r.run(checked("touch ran"))
	if result.Failure != FailureModel || result.Verification != nil || exists(filepath.Join(r.workspace, "ran")) {
		t.Errorf("got %s", asJSON(result))
	}
	for event := range r.Events(t.Context(), result.ID, 0, false) {
		if event.Verification != nil {
			t.Errorf("a provider has claimed a check: %s", asJSON(event))
		}
	}
}

func TestACheckHasNoLoginAndItsOutputIsBoundedAndMasked(t *testing.T) {
	r, request := newFixRig(t, "own-secret"), checked(`echo "[$FAKE_KEY$OTHER_KEY]"; cat fix; seq 100000; printf '\xff end'; kill -9 $$`)
	request.VerifyAttempts = 1
	check := r.run(request).Verification
	if !strings.HasPrefix(check.Output, "[]\n") || strings.Contains(check.Output, "own-secret") || len(check.Output) > 17<<10 || check.ExitCode != 128+9 {
		t.Errorf("got status %d and %d bytes: %.100q", check.ExitCode, len(check.Output), check.Output)
	}
	expect.Contains(t, check.Output, "bytes are left out", "100000\n? end")
}

func TestWhatEndsACheck(t *testing.T) {
	const hangs = "sleep 987"
	t.Run("an interrupt", func(t *testing.T) {
		r := newFixRig(t, "right")
		id := r.start(r.Caller, checked(hangs))
		r.checking(id, 1)
		r.must(r.Interrupt(t.Context(), id))
		if result := r.result(id); result.StopReason != Aborted || result.Verification.Passed || result.Verification.ExitCode != -1 {
			t.Errorf("got %s", asJSON(result))
		}
	})
	t.Run("its silence", func(t *testing.T) {
		r := newFixRig(t, "wrong", "wrong")
		r.settings.Backends[0].SilenceTimeout = 300 * time.Millisecond
		request := checked(hangs)
		request.VerifyAttempts = 2
		result := r.run(request)
		expect.Equal(t, "the failure", result.Failure, FailureVerify)
		expect.Contains(t, r.heard(result.ID)[1], "printed nothing for 300ms")
	})
}

func TestACheckThatACrashCutIsRunAgainWithoutTheModel(t *testing.T) {
	r := newFixRig(t, "wrong", "right")
	owner := r.anotherService()
	id := r.start(owner.Person(r.workspace), checked(`grep -q right fix && { test -e go || sleep 987; }`))
	r.checking(id, 2)
	crash(owner)
	cut := r.result(id)
	if cut.Failure != FailureCrash || cut.Verification.Passed || cut.Output != "right" {
		t.Fatalf("got %s", asJSON(cut))
	}
	expect.Contains(t, cut.Diagnostic, "while it checked the answer")

	r.must(os.WriteFile(filepath.Join(r.workspace, "go"), nil, 0o600))
	r.must(r.Resume(t.Context(), id))
	if result := r.result(id); result.StopReason != Completed || result.Output != "right" || !result.Verification.Passed || result.Verification.Attempts != 2 {
		t.Errorf("got %s", asJSON(result))
	}
}

func TestAParentHearsThatItsChildPassed(t *testing.T) {
	r := newRig(t, obedient)
	parent := r.start(r.Caller, Request{Mode: Continuable, Permission: FullAccess})
	r.result(r.start(r.as(parent), checked("true")))
	r.must(r.Interrupt(t.Context(), parent))
	r.send(parent, "Well?", SendOptions{})
	r.result(parent)
	expect.Contains(t, strings.Join(r.heard(parent), "\n"), `Its work passed the check "true".`)
}

// Programs may compare options.
var _ map[SendOptions]bool

func TestEachMessageHasItsOwnSchema(t *testing.T) {
	needs := func(key string) *json.RawMessage {
		return new(json.RawMessage(`{"type":"object","required":["` + key + `"]}`))
	}
	var opened []string
	r := newRig(t, func(f fakeTurn) (Outcome, error) {
		opened = append(opened, string(f.spec.Schema))
		answer, _, _ := strings.Cut(f.Text, "\n")
		return f.say(answer)
	})
	first := r.run(Request{Mode: Continuable, Prompt: `{"a":1}`, Schema: *needs("a")})
	expect.Equal(t, "the first answer", string(first.Structured), `{"a":1}`)
	for _, test := range []struct {
		schema         *json.RawMessage
		answer, parsed string
		failure        Failure
	}{
		{nil, "Plain words.", "", ""},
		{needs("b"), `{"b":2}`, `{"b":2}`, ""},
		{needs("c"), `{"b":2}`, "", FailureSchema},
	} {
		r.send(first.ID, test.answer, SendOptions{Schema: test.schema})
		if result := r.result(first.ID); string(result.Structured) != test.parsed || result.Failure != test.failure {
			t.Errorf("with %s, got %s", test.answer, asJSON(result))
		}
	}
	if want := []string{string(*needs("a")), "", string(*needs("b")), string(*needs("c"))}; !slices.Equal(slices.Compact(opened), want) {
		t.Errorf("the runtime was opened with %q, want %q", opened, want)
	}

	_, err := r.Send(t.Context(), first.ID, Message{Text: "x"}, SendOptions{Steer: true, Schema: needs("a")})
	refused(t, err, CodeInvalidRequest, "takes no schema")
	_, err = r.Send(t.Context(), first.ID, Message{Text: "x"}, SendOptions{Schema: new(json.RawMessage(`{"type":"array"}`))})
	refused(t, err, CodeUnsupportedSchema, "root")
}

func TestAnAgentsOwnSetupIsOneThatTheChildCouldRun(t *testing.T) {
	tier.Default(t)
	r, checkout := newTreeRig(t)
	checkout.Write(".claude/settings.json", `{"permissions": {"deny": ["Bash(curl:*)"]}}`)
	parent := r.as(r.start(r.Caller, Request{Permission: FullAccess}))
	parent.who.Workspace = checkout.Path
	for says, request := range map[string]Request{
		"only reads":           {Setup: "true"},
		"may not run commands": {Setup: "true", Permission: FullAccess, ToolFilter: ToolFilter{Deny: []string{"shell"}}},
		"auto review":          {Setup: "true", Permission: FullAccess, AutoReview: true},
		"Bash(curl:*)":         {Setup: "echo curl", Permission: FullAccess},
	} {
		request.Worktree = true
		_, err := parent.Start(t.Context(), withDefaults(request))
		refused(t, err, CodeUnauthorized, says)
	}
	r.start(parent, Request{Setup: "true", Permission: FullAccess, Worktree: true})
}
