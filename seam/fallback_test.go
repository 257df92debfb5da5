package seam

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/core/transcript"
)

func (f fakeTurn) spend(input, output int64) {
	f.emit(Event{Type: EventUsage, Usage: &Usage{InputTokens: &input, OutputTokens: &output}})
}

// limited calls the tool of the group that the message names, and is then out of quota.
func limited(f fakeTurn) (Outcome, error) {
	if group := ToolGroup(f.Text); group == GroupRead || group == GroupShell || group == GroupEdit {
		f.emit(Event{Type: EventToolCall, ID: "1", Tool: &ToolCall{Kind: group}})
	}
	f.spend(10, 1)
	return Failed(FailureRateLimit, "Out of quota."), nil
}

func TestAFallbackTakesTheChildsPlace(t *testing.T) {
	r := newRig(t, limited)
	r.withProvider("broken", &fake{capabilities: everything, open: func(context.Context, Spec) error { return errors.New("no login") }})
	turns := r.withProvider("spare", &fake{kind: "spare", capabilities: everything})
	id := r.start(r.Caller, Request{
		Prompt: "task", Mode: Continuable, Permission: WorkspaceWrite, Persona: "Be brief.", Model: "large", Effort: "high", Fallback: []string{"broken", "spare"},
	})
	result := r.result(id)
	var attempts strings.Builder
	for _, attempt := range result.Attempts {
		fmt.Fprintf(&attempts, "%s %s %s\n", attempt.Provider, attempt.StopReason, attempt.Diagnostic)
	}
	says(t, attempts.String(), "fake error Out of quota", "broken error it did not start: no login", "spare completed")
	if result.Provider != "spare" || result.Output != "task" || transcript.Tokens(result.Usage) != 11 {
		t.Errorf("got %+v", result)
	}
	if spec := (<-turns).spec; spec.Model+spec.Effort != "" || spec.Permission != WorkspaceWrite || spec.Resume != nil {
		t.Errorf("the fallback was opened with %+v", spec)
	}

	r.send(id, "more", SendOptions{})
	if result = r.result(id); result.Provider != "spare" || result.Output != "more" || result.Attempts != nil {
		t.Errorf("the next turn gave %+v", result)
	}
	says(t, (<-turns).spec.Instructions, "Be brief.")
	says(t, fmt.Sprint(r.heard(id)), "[task more]")
}

func TestWorkThatHadAnEffectIsNotRunAgain(t *testing.T) {
	r := newRig(t, limited)
	r.withProvider("spare", &fake{capabilities: everything})
	for _, test := range []struct {
		tool       string
		permission Permission
		want       string
	}{{"read", WorkspaceWrite, "spare"}, {"shell", ReadOnly, "spare"}, {"shell", WorkspaceWrite, "fake"}, {"edit", FullAccess, "fake"}} {
		result := r.run(Request{Prompt: test.tool, Permission: test.permission, Fallback: []string{"spare"}})
		if result.Provider != test.want {
			t.Errorf("%s under %s ended on %s", test.tool, test.permission, result.Provider)
		} else if test.want == "fake" {
			says(t, result.Diagnostic, "a fork on spare")
		}
	}
}

func TestARateLimitSaysWhenItLiftsAndIsNotRetried(t *testing.T) {
	var turns atomic.Int32
	lifts := time.Unix(4e9, 0).UTC()
	result := newRig(t, func(fakeTurn) (Outcome, error) {
		turns.Add(1)
		return Outcome{StopReason: Errored, Failure: FailureRateLimit, RetryAt: lifts}, nil
	}).run(Request{Mode: Continuable})
	says(t, result.Diagnostic, "2096-10-02T07:06:40Z")
	if result.Failure != FailureRateLimit || !result.RetryAt.Equal(lifts) || turns.Load() != 1 {
		t.Errorf("after %d turns got %+v", turns.Load(), result)
	}
}

func TestOnlyARateLimitFallsBack(t *testing.T) {
	r := newRig(t, func(fakeTurn) (Outcome, error) { return Failed(FailureAuth, "No login."), nil })
	r.withProvider("spare", &fake{capabilities: everything})
	if result := r.run(Request{Fallback: []string{"spare"}}); result.Failure != FailureAuth || result.Attempts != nil {
		t.Errorf("got %+v", result)
	}
}

func TestAFallbackIsCheckedUpFront(t *testing.T) {
	r := newRig(t, limited)
	r.withProvider("plain", &fake{})
	_, err := r.Start(t.Context(), withDefaults(Request{Persona: "Be brief.", Fallback: []string{"plain"}}))
	refused(t, err, CodeUnsupportedCapability, `"plain" does not support persona`)
	_, err = r.Start(t.Context(), withDefaults(Request{Fallback: []string{"nobody"}}))
	refused(t, err, CodeNoProvider, "nobody")
	_, err = r.Start(t.Context(), withDefaults(Request{Fallback: []string{"fake"}}))
	refused(t, err, CodeInvalidRequest, "twice")
}
