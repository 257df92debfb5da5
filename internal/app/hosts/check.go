package hosts

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/app/doctor"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
)

// Check starts each entry that setup has written for the host, as the file now has it and
// as the host would. It sees that the gateway answers, and that its providers pass the
// checks that they passed in the reports from this shell.
func (s Setup) Check(ctx context.Context, h Host, inShell []doctor.Report) doctor.Report {
	settings, err := s.settings(h)
	if err != nil {
		return doctor.NewReport(h.Name, doctor.Check{Name: "settings", Status: doctor.Absent, Detail: err.Error()})
	}
	var checks []doctor.Check
	for _, setting := range settings {
		if _, isEntry := setting.value.(object); isEntry {
			status, detail := s.check(ctx, h, setting, inShell)
			checks = append(checks, doctor.Check{Name: setting.path[1], Status: status, Detail: detail})
			if h.waking != nil && (status == doctor.OK || status == doctor.Warning) {
				checks = append(checks, s.checkWaking(ctx, h, setting))
			}
		}
	}
	if checks == nil {
		checks = []doctor.Check{{Name: "settings", Status: doctor.Absent, Detail: "its providers are all disabled"}}
	}
	return doctor.NewReport(h.Name, checks...)
}

func (s Setup) check(ctx context.Context, h Host, setting setting, inShell []doctor.Report) (doctor.Status, string) {
	fix := "run `dsh-gateway setup " + h.Name + "`"
	d, err := load(setting.file)
	if err != nil {
		return doctor.Problem, err.Error()
	}
	entry, err := setting.syntax.get(d.text, setting.path)
	switch {
	case err != nil:
		return doctor.Problem, d.explain(err).Error()
	case entry == nil:
		return doctor.Absent, "not registered; " + fix
	case !ours(entry, setting.value):
		return doctor.Absent, "setup did not write the entry in " + d.name + ", so it was not started"
	}
	started := launch{commandOf(entry), s.hostEnv(h, entry.(object))}
	if err := started.greet(ctx); err != nil {
		return doctor.Problem, fmt.Sprintf("the entry in %s does not start (%v); %s", d.name, err, fix)
	}
	for _, report := range inShell {
		if !slices.Contains(setting.providers, report.Name) {
			continue
		}
		if err := started.doesAsWell(ctx, report); err != nil {
			return doctor.Problem, fmt.Sprintf("%s works in this shell, but not as %s starts the entry in %s, with a short PATH (%v); %s, or add what it lacks to the entry's env",
				report.Name, h.Name, d.name, err, fix)
		}
	}
	var withheld []string
	for _, name := range unforwarded(entry.(object), setting.value.(object)) {
		if name := fmt.Sprint(name); environ.Get(s.Env, name) != "" {
			withheld = append(withheld, name)
		}
	}
	if withheld != nil {
		return doctor.Warning, fmt.Sprintf("the entry in %s starts, but its env_vars lack %s; %s", d.name, strings.Join(withheld, ", "), fix)
	}
	return doctor.OK, "the entry in " + d.name + " starts and answers"
}
