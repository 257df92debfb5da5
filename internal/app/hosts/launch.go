package hosts

import (
	"cmp"
	"context"
	"encoding/json"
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

// A launch is an entry as its host starts it.
type launch struct{ argv, env []string }

// hostEnv is the least that the host gives an entry. Any host may have been started from
// the desktop, and so without this shell's PATH or the gateway's own variables.
func (s Setup) hostEnv(h Host, entry object) []string {
	forwarded, _ := entry["env_vars"].([]any)
	env := slices.DeleteFunc(slices.Clone(s.Env), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		withheld := h.passes != nil && !slices.Contains(h.passes, name) && !slices.Contains(forwarded, any(name))
		return withheld || name == "PATH" || strings.HasPrefix(name, "DSH_GATEWAY_")
	})
	env = append(env, "PATH="+joinPath(desktopPath))
	variables, _ := entry["env"].(object)
	for name, value := range variables {
		env = append(env, fmt.Sprint(name, "=", value))
	}
	return env
}

// greet sees that the door answers.
func (l launch) greet(ctx context.Context) error {
	return l.run(ctx, l.argv[1:], func(ctx context.Context, process *proc.Process) error {
		conn := wire.Connect(process, wire.Handler{})
		defer func() { _ = conn.Close() }() // The answer is all that counts.
		return conn.Call(ctx, "initialize", greetings[l.argv[1]], nil)
	})
}

// doesAsWell has the entry's program examine a provider, and returns the first problem that
// the report from the shell lacks. A door can answer although no provider would start.
func (l launch) doesAsWell(ctx context.Context, inShell doctor.Report) error {
	if inShell.Checks[0].Status != doctor.OK {
		return nil // It does not start in the shell either, as that report says.
	}
	args := []string{"doctor", "--json", inShell.Name}
	for _, option := range []string{"--home", "--profile"} {
		if i := slices.Index(l.argv, option); i >= 0 && i+1 < len(l.argv) {
			args = append(args, l.argv[i:i+2]...)
		}
	}
	return l.run(ctx, args, func(_ context.Context, process *proc.Process) error {
		var said struct {
			Providers []doctor.Report
			Error     struct{ Message string }
		}
		if err := json.NewDecoder(process).Decode(&said); err != nil {
			return err
		}
		if len(said.Providers) == 0 {
			return errors.New(said.Error.Message)
		}
		for _, check := range said.Providers[0].Checks {
			known := func(c doctor.Check) bool { return c.Name == check.Name && c.Status == doctor.Problem }
			if check.Status == doctor.Problem && !slices.ContainsFunc(inShell.Checks, known) {
				return errors.New(check.Detail)
			}
		}
		return nil
	})
}

// run starts the entry's program with args, and ends it when use returns or the time is up.
func (l launch) run(ctx context.Context, args []string, use func(context.Context, *proc.Process) error) error {
	program, err := environ.LookPath(l.env, l.argv[0])
	if err != nil {
		return err
	}
	process, err := proc.Start(proc.Command{Argv: append([]string{program}, args...), Dir: "/", Env: l.env})
	if err != nil {
		return err
	}
	end := func() { _ = process.Close() } // It never fails.
	defer end()
	ctx, cancel := context.WithTimeout(ctx, commandLimit)
	defer cancel()
	context.AfterFunc(ctx, end)
	if err := use(ctx, process); err != nil {
		return errors.New(environ.Policy{}.Masker(l.env).Replace(cmp.Or(ctx.Err(), err).Error()))
	}
	return nil
}
