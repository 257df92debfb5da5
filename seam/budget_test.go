package seam

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/core/store"
	"github.com/dsh-gateway/dsh-gateway/internal/core/transcript"
)

func spendthrift(f fakeTurn) (Outcome, error) {
	f.spend(30, 10)
	return obedient(f)
}

func TestATreeIsStoppedWhenItPassesItsBudget(t *testing.T) {
	r := newRig(t, spendthrift)
	r.withProvider("vague", &fake{capabilities: everything, caveats: map[Caveat]string{CaveatUsage: "It counts nothing."}})
	bystander := r.start(r.Caller, Request{})
	top := r.start(r.Caller, Request{Mode: Continuable, BudgetTokens: 80})
	first := r.start(r.as(top), Request{})
	for _, id := range []string{top, first} {
		r.until(id, func(_ *store.Tx, child *store.Child) bool { return child.Usage != "" })
	}
	_, err := r.as(top).Start(t.Context(), withDefaults(Request{Provider: "vague"}))
	refused(t, err, CodeUnsupportedCapability, "It counts nothing.")

	// At exactly its budget the tree goes on.
	second := r.start(r.as(top), Request{})
	for _, id := range []string{top, first, second} {
		result := r.result(id)
		says(t, string(result.StopReason)+" "+result.Diagnostic, "aborted", "120 tokens, past its budget of 80")
	}
	_, err = r.Send(t.Context(), top, Message{Text: "more"}, SendOptions{})
	refused(t, err, CodeBudgetExceeded, "fork it")
	if state := r.get(bystander).State; state != Running {
		t.Errorf("a child outside the tree is %s", state)
	}
}

func TestSpendingIsSplitByProviderTreeAndDay(t *testing.T) {
	r := newRig(t, spendthrift)
	r.settings.Backends = append(r.settings.Backends, Backend{Name: "priced", Provider: &fake{capabilities: everything, turn: func(f fakeTurn) (Outcome, error) {
		f.emit(Event{Type: EventUsage, Usage: &Usage{InputTokens: new(int64(5)), CostUSD: new(0.25)}})
		return obedient(f)
	}}})
	top := r.start(r.Caller, Request{Label: "big"})
	r.result(r.start(r.as(top), Request{Provider: "priced", Prompt: "done"}))
	r.must(r.Stop(t.Context(), top))
	r.run(Request{Label: "small", Prompt: "done"})

	spending, err := r.Spending(ScopeAll, time.Time{})
	r.must(err)
	var text strings.Builder
	for _, share := range append(spending.Providers, spending.Trees...) {
		fmt.Fprintf(&text, "%s%s %d %t; ", share.Name, share.Label, transcript.Tokens(share.Usage), share.Usage.CostUSD != nil)
	}
	says(t, text.String(), "fake 80 false; priced 5 true; "+top+"big 45 true; ", "small 40 false; ")
	var daily Usage
	for _, day := range spending.Days { // There are two across midnight.
		daily = transcript.Sum(daily, day.Usage)
	}
	if transcript.Tokens(daily) != 85 || transcript.Tokens(spending.Total) != 85 || *spending.Total.CostUSD != 0.25 {
		t.Errorf("got %s", asJSON(spending))
	}
	if later, err := r.Spending(ScopeAll, time.Now().Add(time.Hour)); err != nil || later.Total != (Usage{}) {
		t.Errorf("the future has %s, %v", asJSON(later), err)
	}
}
