// Package doctor checks that providers would work, without asking any model.
package doctor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/adapter/runtimes"
	"github.com/dsh-gateway/dsh-gateway/internal/app/config"
	"github.com/dsh-gateway/dsh-gateway/internal/core/fault"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// atOnce bounds the runtimes that start together, lest they miss their deadlines.
const atOnce = 4

// A Status grades a check.
type Status string

// The statuses. Only a Problem needs mending.
const (
	OK      Status = "ok"
	Absent  Status = "absent"
	Warning Status = "warning"
	Problem Status = "problem"
)

// A Check is one finding. Unless it is OK, its Detail gives the fix.
type Check struct {
	Name   string `json:"name"`
	Status Status `json:"status"`
	Detail string `json:"detail"`
}

// A Report holds the checks of one provider or host, and their worst status.
type Report struct {
	Name   string  `json:"name"`
	Status Status  `json:"status"`
	Checks []Check `json:"checks"`
}

// NewReport grades checks.
func NewReport(name string, checks ...Check) Report {
	rank := func(check Check) int { return slices.Index([]Status{OK, Absent, Warning, Problem}, check.Status) }
	worst := slices.MaxFunc(checks, func(a, b Check) int { return rank(a) - rank(b) })
	return Report{Name: name, Status: worst.Status, Checks: checks}
}

// Healthy reports whether no report has a Problem.
func Healthy(reports []Report) bool {
	return !slices.ContainsFunc(reports, func(r Report) bool { return r.Status == Problem })
}

// A Doctor checks the providers of one configuration.
type Doctor struct {
	Service *seam.Service
	Rows    map[string]config.Provider
	Tools   map[string]config.Tool
	Env     []string
	// Home is the gateway's directory, and Runtimes is that of the pinned runtimes.
	Home, Runtimes string
	Profile        string
	// These are the configuration's.
	Wake     bool
	OnSettle []string
}

// Examine checks the named providers. With none named it checks all, and one
// that the user does not have is Absent instead of a Problem.
func (d Doctor) Examine(ctx context.Context, names ...string) ([]Report, error) {
	providers, err := d.Service.Providers()
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		if _, known := d.Rows[name]; !known {
			_, err := d.Service.Checkup(ctx, name) // Its refusal lists the providers.
			return nil, err
		}
	}
	if len(names) > 0 {
		providers = slices.DeleteFunc(providers, func(p seam.ProviderStatus) bool { return !slices.Contains(names, p.Name) })
	}
	spending, _ := d.Service.Person(".").Spending(seam.ScopeChildren, time.Now()) // The other checks stand without it.
	reports, slots := make([]Report, len(providers)), make(chan struct{}, atOnce)
	var examining sync.WaitGroup
	for i, provider := range providers {
		examining.Go(func() {
			slots <- struct{}{}
			defer func() { <-slots }()
			reports[i] = NewReport(provider.Name, d.examine(ctx, provider, len(names) > 0, spending.Quota)...)
		})
	}
	examining.Wait()
	return reports, ctx.Err()
}

func (d Doctor) examine(ctx context.Context, provider seam.ProviderStatus, named bool, quotas []seam.Quota) []Check {
	if provider = d.Readiness(ctx, provider); !provider.Ready {
		if named || d.has(d.Rows[provider.Name]) {
			return []Check{{"runtime", Problem, provider.Detail}}
		}
		return []Check{{"runtime", Absent, provider.Detail}}
	}
	found, err := d.Service.Checkup(ctx, provider.Name)
	if err != nil {
		return []Check{{"handshake", Problem, fault.Message(err)}}
	}
	checks := []Check{{"handshake", OK, "a session opened and closed"}, version(found), login(found), sandbox(found)}
	if found.Far != "" {
		checks = slices.Insert(checks, 0, Check{"link", OK, found.Far})
	}
	return slices.Concat(checks, d.quota(provider.Name, quotas), d.home(), d.onSettle())
}

// Readiness adds to a provider's status what takes a process to find out: that
// Node.js is too old for the pinned dsh.
func (d Doctor) Readiness(ctx context.Context, provider seam.ProviderStatus) seam.ProviderStatus {
	if row := d.Rows[provider.Name]; provider.Ready && row.Kind == config.KindDshSDK && len(row.Command) == 0 {
		if _, err := runtimes.Dsh.Node(ctx, environ.Policy{Drop: row.DropEnv, Set: row.Env}.Apply(d.Env)); err != nil {
			provider.Ready, provider.Detail = false, err.Error()
		}
	}
	return provider
}

// has reports whether the user has installed or configured what a row runs.
func (d Doctor) has(row config.Provider) bool {
	onPath := func(name string) bool {
		_, err := environ.LookPath(d.Env, name)
		return err == nil
	}
	switch {
	case len(row.Command) > 0 || row.BaseURL != "":
		return true
	case row.Kind == config.KindCodex:
		return onPath("codex") || runtimes.Codex.Installed(d.Runtimes)
	case row.Kind == config.KindClaudeCode:
		return runtimes.ClaudeSDK.Installed(d.Runtimes)
	case row.Kind == config.KindDshSDK:
		return runtimes.Dsh.Installed(d.Runtimes)
	}
	return row.Preset != "" && onPath(row.Preset)
}

// onSettle speaks only of a program that is missing, as a background child's owner cannot.
func (d Doctor) onSettle() []Check {
	if len(d.OnSettle) == 0 {
		return nil
	}
	path, _ := environ.OutsidePath(d.Env)
	if _, err := environ.LookPath([]string{"PATH=" + path}, d.OnSettle[0]); err != nil {
		return []Check{{"onSettle", Warning, fmt.Sprintf("the program %q cannot be run; correct onSettle in %s, or give its whole path", d.OnSettle[0], config.FileName)}}
	}
	return nil
}

func version(found seam.Checkup) Check {
	switch {
	case found.Version == "":
		return Check{"version", OK, "not reported"}
	case found.Tested == "":
		return Check{"version", OK, found.Version}
	case found.Version == found.Tested:
		return Check{"version", OK, found.Version + ", as tested"}
	}
	return Check{"version", Warning, fmt.Sprintf("%s, and the tested one is %s; `dsh-gateway conform` shows whether it behaves the same", found.Version, found.Tested)}
}

func login(found seam.Checkup) Check {
	if found.NoLogin != "" {
		return Check{"login", Problem, found.NoLogin}
	}
	return Check{"login", OK, cmp.Or(found.Login, "not reported")}
}

func sandbox(found seam.Checkup) Check {
	switch {
	case found.NoSandbox != "":
		return Check{"sandbox", Problem, found.NoSandbox}
	case found.Sandboxed:
		return Check{"sandbox", OK, "starts at " + string(seam.WorkspaceWrite)}
	}
	return Check{"sandbox", OK, "not checked; `dsh-gateway providers` lists the permissions that it enforces"}
}
