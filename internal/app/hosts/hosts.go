// Package hosts registers the gateway in the programs that call it: Claude Code,
// Codex and Zed. It changes its own entries in their settings, and no other byte.
package hosts

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/adapter/conversations"
	"github.com/dsh-gateway/dsh-gateway/internal/adapter/runtimes"
	"github.com/dsh-gateway/dsh-gateway/internal/app/doctor"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
)

const (
	// serverName is the gateway's name among a host's MCP servers.
	serverName = "gateway"
	// waitLimit is how long a call blocks. The host allows it longer, so that it
	// is always the gateway that answers "still running".
	waitLimit   = 20 * time.Minute
	hostTimeout = waitLimit + time.Minute

	waitLimitFlag = "--wait-limit"
)

// A Host is a program that the gateway can be registered in.
type Host struct {
	Name string
	// Providers are those that its user will want ready.
	Providers []string
	// Next says what the user does once it is set up.
	Next string

	program string
	// passes, if set, names all the variables that it hands on, besides an entry's env_vars.
	passes   []string
	dir      func(env []string) string
	settings func(s Setup, dir string) []setting
	// waking, if set, says whether it can be woken by an entry that has this environment.
	waking func(ctx context.Context, s Setup, dir string, env []string) (doctor.Status, string)
}

// The providers that each host is set up for.
var (
	claudeCalls = []string{"codex"}
	codexCalls  = []string{"claude-code"}
	zedAgents   = []string{"claude-code", "codex", "dsh"}
)

// All lists the hosts.
var All = []Host{
	{
		Name: "claude-code", Providers: claudeCalls, Next: `Start Claude Code, and say "Ask Codex to review this change".`,
		program: "claude", settings: claudeSettings, waking: wakingClaude, dir: conversations.ClaudeDir,
	},
	{
		Name: "codex", Providers: codexCalls, Next: `Start Codex, and say "Ask Claude Code to review this change".`,
		program: "codex", settings: codexSettings, waking: wakingCodex, dir: conversations.CodexDir,
		passes: []string{"HOME", "LOGNAME", "PATH", "SHELL", "USER", "LANG", "LC_ALL", "TERM", "TMPDIR", "TZ"},
	},
	{
		Name: "zed", Providers: zedAgents, Next: "In Zed's agent panel, start a thread with one of the agents marked (gateway).",
		program: "zed", settings: zedSettings, dir: zedDir,
	},
}

// A Setup says how hosts are to start the gateway.
type Setup struct {
	Env []string
	// Program is the gateway's absolute path.
	Program       string
	Home, Profile string
	// Providers are the configured ones, and Logins are the variables, or their
	// patterns, that those need.
	Providers, Logins []string
	// Programs are the commands of those providers.
	Programs []string

	// NoWake is set if the configuration forbids waking a host.
	NoWake bool

	// Remove takes the entries away. Force also replaces or removes an entry that
	// has our name and was written by someone else.
	Remove, Force bool
}

// Found reports whether the host is on PATH, or has left its settings.
func (h Host) Found(env []string) bool {
	_, missing := environ.LookPath(env, h.program)
	_, err := os.Stat(environ.ExpandTilde(env, h.dir(env)))
	return missing == nil || err == nil
}

func (s Setup) settings(h Host) ([]setting, error) {
	if environ.Get(s.Env, "HOME") == "" {
		return nil, errors.New("HOME is not set; set it, so that the hosts' settings can be found")
	}
	dir, err := environ.Abs(s.Env, h.dir(s.Env))
	return h.settings(s, dir), err
}

// A setting is one value that a host's file is to hold.
type setting struct {
	file   string
	syntax syntax
	path   []string
	value  any
	// add and drop, if set, are the host's own commands for it.
	add, drop []string
	// providers are those that an entry is there for.
	providers []string
}

func claudeSettings(s Setup, dir string) []setting {
	entry := s.entry(object{"type": "stdio", "timeout": hostTimeout.Milliseconds(), "alwaysLoad": true}, "mcp", waitLimitFlag, waitLimit.String())
	server := setting{file: filepath.Join(dir, ".claude.json"), syntax: jsonSyntax{}, path: []string{"mcpServers", serverName}, value: entry, providers: claudeCalls}
	if environ.Get(s.Env, "CLAUDE_CONFIG_DIR") == "" {
		server.file = filepath.Join(filepath.Dir(dir), ".claude.json")
	}
	// Running sessions rewrite that file all the time, under a lock that the command takes.
	claude, _ := environ.LookPath(s.Env, "claude")
	if claude = cmp.Or(claude, runtimes.ClaudeSDK.Executable(runtimes.Root(s.Env, s.Home))); claude != "" {
		server.add = []string{claude, "mcp", "add-json", "--scope", "user", serverName, render(entry, "", "")}
		server.drop = []string{claude, "mcp", "remove", "--scope", "user", serverName}
	}
	rule := "mcp__" + serverName
	return []setting{server, {file: filepath.Join(dir, "settings.json"), syntax: jsonSyntax{list: true}, path: []string{"permissions", "allow", rule}, value: rule}}
}

// codexSettings does without `codex mcp add`, which takes no timeout or approval,
// and changes the file's line endings.
func codexSettings(s Setup, dir string) []setting {
	entry := s.entry(object{
		"env_vars":                     s.forwarded(),
		"tool_timeout_sec":             int64(hostTimeout.Seconds()),
		"default_tools_approval_mode":  "approve",
		"supports_parallel_tool_calls": true,
		// A model hears of a deferred tool only if it searches for one.
		"omit_tools_from": []any{"deferred", "code_mode"},
	}, "mcp", waitLimitFlag, waitLimit.String())
	return []setting{{file: filepath.Join(dir, "config.toml"), syntax: tomlSyntax{}, path: []string{"mcp_servers", serverName}, value: entry, providers: codexCalls}}
}

func zedSettings(s Setup, dir string) (settings []setting) {
	for _, provider := range zedAgents {
		if s.Remove || slices.Contains(s.Providers, provider) {
			settings = append(settings, setting{
				file: filepath.Join(dir, "settings.json"), syntax: jsonSyntax{comments: true},
				path:  []string{"agent_servers", fmt.Sprintf("%s (%s)", provider, serverName)},
				value: s.entry(object{"type": "custom"}, "acp", "-p", provider), providers: []string{provider},
			})
		}
	}
	return settings
}

// zedDir follows XDG_CONFIG_HOME only on Linux, as Zed does.
func zedDir(env []string) string {
	if dir := environ.Get(env, "XDG_CONFIG_HOME"); runtime.GOOS == "linux" && filepath.IsAbs(dir) {
		return filepath.Join(dir, "zed")
	}
	return "~/.config/zed"
}
