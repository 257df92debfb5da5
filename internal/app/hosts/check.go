package hosts

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/app/doctor"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/proc"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/version"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/wire"
)

// greetings hold the parameters of initialize, by door.
var greetings = map[string]object{
	"mcp": {"protocolVersion": "2025-06-18", "capabilities": object{}, "clientInfo": object{"name": version.Name, "version": version.String()}},
	"acp": {"protocolVersion": 1},
}

// Check starts each entry that setup has written for the host, as the file now
// has it, and sees that the gateway answers.
func (s Setup) Check(ctx context.Context, h Host) doctor.Report {
	settings, err := s.settings(h)
	if err != nil {
		return doctor.NewReport(h.Name, doctor.Check{Name: "settings", Status: doctor.Absent, Detail: err.Error()})
	}
	var checks []doctor.Check
	for _, setting := range settings {
		if _, isEntry := setting.value.(object); isEntry {
			status, detail := s.check(ctx, setting, "run `dsh-gateway setup "+h.Name+"`")
			checks = append(checks, doctor.Check{Name: setting.path[1], Status: status, Detail: detail})
		}
	}
	if checks == nil {
		checks = []doctor.Check{{Name: "settings", Status: doctor.Absent, Detail: "its providers are all disabled"}}
	}
	return doctor.NewReport(h.Name, checks...)
}

func (s Setup) check(ctx context.Context, setting setting, fix string) (doctor.Status, string) {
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
	if err := s.greet(ctx, entry.(object)); err != nil {
		return doctor.Problem, fmt.Sprintf("the entry in %s does not start (%v); %s", d.name, err, fix)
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

// greet withholds the gateway's own variables, as a host may.
func (s Setup) greet(ctx context.Context, entry object) error {
	ctx, cancel := context.WithTimeout(ctx, commandLimit)
	defer cancel()
	env := environ.Policy{Drop: []string{"DSH_GATEWAY_*"}}.Apply(s.Env)
	variables, _ := entry["env"].(object)
	for name, value := range variables {
		env = append(env, fmt.Sprint(name, "=", value))
	}
	argv := commandOf(entry)
	program, err := environ.LookPath(env, argv[0])
	if err != nil {
		return err
	}
	process, err := proc.Start(proc.Command{Argv: slices.Concat([]string{program}, argv[1:]), Dir: "/", Env: env})
	if err != nil {
		return err
	}
	conn := wire.Connect(process, wire.Handler{})
	defer func() { _ = conn.Close() }() // The answer is all that counts.
	if err := conn.Call(ctx, "initialize", greetings[argv[1]], nil); err != nil {
		return errors.New(environ.Policy{}.Masker(env).Replace(err.Error()))
	}
	return nil
}
