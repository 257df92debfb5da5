package hosts

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/dsh-gateway/dsh-gateway/internal/adapter/conversations"
	"github.com/dsh-gateway/dsh-gateway/internal/adapter/runtimes"
	"github.com/dsh-gateway/dsh-gateway/internal/app/doctor"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
)

// unwoken follows the reason why a host cannot be woken.
const unwoken = "; until then it hears of a background child only at its next call to the gateway"

// checkWaking is for an entry that is known to start. It wakes nobody.
func (s Setup) checkWaking(ctx context.Context, h Host, entry setting) doctor.Check {
	check := doctor.Check{Name: "wake", Status: doctor.OK, Detail: "it is never woken, as the configuration says wake: false"}
	if !s.NoWake {
		written, _ := valueOf(entry).(object)
		dir, _ := environ.Abs(s.Env, h.dir(s.Env)) // The entry was found there.
		check.Status, check.Detail = h.waking(ctx, s, dir, s.hostEnv(h, written))
	}
	return check
}

// valueOf returns what the file now has for a setting, or nil.
func valueOf(setting setting) any {
	d, err := load(setting.file)
	if err != nil {
		return nil
	}
	value, _ := setting.syntax.get(d.text, setting.path) // The host itself reports a broken file.
	return value
}

func wakingClaude(_ context.Context, _ Setup, dir string, env []string) (doctor.Status, string) {
	const inbound, allowlist = "crossSessionInbound", "CLAUDE_CODE_MCP_ALLOWLIST_ENV"
	file := filepath.Join(dir, "settings.json")
	at := func(path ...string) any { return valueOf(setting{file: file, syntax: jsonSyntax{}, path: path}) }
	switch policy := at(inbound); {
	case policy == "hold" || policy == "refuse":
		return doctor.Warning, fmt.Sprintf("it cannot be woken, as %s has %s: %q; remove that%s", file, inbound, policy, unwoken)
	case environ.Get(env, allowlist) == "1" || at("env", allowlist) == "1":
		return doctor.Warning, "it cannot be woken, as " + allowlist + " keeps its inbox from the gateway; unset that" + unwoken
	}
	return doctor.OK, "it can be woken through its inbox, unless it is started with --bare"
}

func wakingCodex(ctx context.Context, s Setup, _ string, env []string) (doctor.Status, string) {
	path, _ := Path(env)
	env = append(env, "PATH="+path)
	if err := (conversations.Machine{Env: env, Runtimes: runtimes.Root(env, s.Home)}).CanWakeCodex(ctx); err != nil {
		return doctor.Warning, fmt.Sprintf("it cannot be woken (%v); that needs Codex %s or a later one%s", err, runtimes.Codex.Version, unwoken)
	}
	return doctor.OK, "it can be woken through its queue, but for `codex exec`"
}
