package conformance

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/testing/tier"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

func TestReferencePassesEveryCheck(t *testing.T) {
	tier.Default(t)
	t.Parallel()
	err := TestBackend(t.Context(), seam.Backend{Name: "reference", Provider: reference{}}, Options{Report: func(r Result) {
		if r.Status == skipped {
			t.Errorf("%s was skipped: %s", r.Name, r.Detail)
		}
	}})
	if err != nil {
		t.Error(err)
	}
}

func TestBackendThatInheritsIsGivenASource(t *testing.T) {
	t.Parallel()
	options := Options{Run: regexp.MustCompile("^(reach|cancel-before|rollback|depth-zero|resume-history|parent-context)$")}
	if err := TestBackend(t.Context(), seam.Backend{Name: "heir", Provider: faulty{describe: inherit}}, options); err != nil {
		t.Error(err)
	}
}

func TestChecksCatchFaults(t *testing.T) {
	t.Parallel()
	for _, fault := range faults() {
		t.Run(fault.check, func(t *testing.T) {
			t.Parallel()
			var options Options
			if strings.HasPrefix(fault.complaint, stillWaiting) {
				options.patience = time.Second
			}
			catches(t, options, fault.provider, fault.check, fault.complaint)
		})
	}
}

func TestEveryCheckHasAFault(t *testing.T) {
	for _, c := range checks {
		if !slices.ContainsFunc(faults(), func(f fault) bool { return f.check == c.name && f.complaint != "" }) {
			t.Errorf("nothing shows that %s can fail: add a faulty provider to faults", c.name)
		}
	}
}

func TestCaveatsExcuseOnlyTheirChecks(t *testing.T) {
	const reason = "It cannot be known."
	hedging := func(provider faulty) faulty {
		provider.describe = func(d *seam.Description, _ []string) {
			d.Caveats = map[seam.Caveat]string{}
			for _, c := range checks {
				if c.caveat != "" {
					d.Caveats[c.caveat] = reason
				}
			}
		}
		return provider
	}
	for _, test := range []struct {
		check          string
		provider       faulty
		status, detail string
	}{
		{"usage-exact", faulty{}, passed, ""},
		{"usage-exact", drops(seam.EventUsage), skipped, reason},
		{"usage", drops(seam.EventUsage), passed, ""},
		{"usage", miscounts(func(u *seam.Usage) { *u.InputTokens *= 2 }), failed, "6000"},
		{"failure-class", blursClasses, skipped, reason},
		{"failure-auth", blursClasses, passed, ""},
		{"failure-auth", dressesUpErrors, failed, "completed"},
		{"failure-cut-stream", alwaysSucceeds, failed, "completed"},
		{"output-limit", alwaysSucceeds, skipped, reason},
	} {
		if got := runCheck(t, Options{}, hedging(test.provider), test.check); got.Status != test.status || !strings.Contains(got.Detail, test.detail) {
			t.Errorf("%s: got %s with %q, want %s with %q", test.check, got.Status, got.Detail, test.status, test.detail)
		}
	}
}

func TestWhatIsNotDeclaredIsSkipped(t *testing.T) {
	modest := faulty{describe: func(d *seam.Description, _ []string) { d.Capabilities = seam.Capabilities{Continuable: true} }}
	for check, reason := range map[string]string{"steer": "refused", "steer-late": "no steering", "resume-permission": "no level", "read-only": "refused", "git-programs": "refused", "fork-history": "refused"} {
		if got := runCheck(t, Options{}, modest, check); got.Status != skipped || !strings.Contains(got.Detail, reason) {
			t.Errorf("%s: got %s with %q, want a skip with %q", check, got.Status, got.Detail, reason)
		}
	}
}

func TestChecksAreNamedAndExplained(t *testing.T) {
	seen := map[string]bool{}
	for _, c := range checks {
		if seen[c.name] || !regexp.MustCompile(`^[a-z]+(-[a-z]+)*$`).MatchString(c.name) || !strings.HasSuffix(c.why, ".") {
			t.Errorf("%q needs a name of its own and a sentence, and has %q", c.name, c.why)
		}
		seen[c.name] = true
		if !slices.Contains([]string{coreGroup, lifecycleGroup, capabilityGroup, continuationGroup}, c.group) {
			t.Errorf("%s has the unknown group %q", c.name, c.group)
		}
		for _, name := range c.after {
			if (check{name: name}).stage() >= c.stage() {
				t.Errorf("%s builds on %s, which does not run before it", c.name, name)
			}
		}
		if c.group == coreGroup && (c.needs != nil || c.caveat != "") {
			t.Errorf("%s is a core check, so it can have neither a need nor a caveat", c.name)
		}
	}
	for name := range lessons {
		if !seen[name] {
			t.Errorf("there is a lesson for %s, and no such check", name)
		}
	}
	if err := TestBackend(t.Context(), seam.Backend{}, Options{Run: regexp.MustCompile("no-such-check")}); err == nil {
		t.Error("a run with no check passed")
	}
}

func catches(t *testing.T, options Options, provider seam.Provider, check, complaint string) {
	t.Helper()
	got := runCheck(t, options, provider, check)
	if got.Status != failed || !strings.Contains(got.Detail, complaint) {
		t.Errorf("%s: got %s with %q, want a failure with %q", check, got.Status, got.Detail, complaint)
	}
}

func runCheck(t *testing.T, options Options, provider seam.Provider, check string) (result Result) {
	t.Helper()
	options.Run, options.Report = regexp.MustCompile("^"+check+"$"), func(r Result) { result = r }
	err := TestBackend(t.Context(), seam.Backend{Name: "faulty", Provider: provider}, options)
	if (err != nil) != (result.Status == failed) {
		t.Errorf("%s: TestBackend = %v, with the status %q", check, err, result.Status)
	}
	return result
}
