package environ

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
)

var (
	credentialName = regexp.MustCompile(`(?i)(KEYS?|TOKEN|(API|ACCESS|AUTH)_TOKENS|SECRETS?|PASSWORDS?|PASSWD|PASSPHRASE|CREDENTIALS?|COOKIES?)(_|\d|$)` +
		`|(^|_)(PAT|PASS|AUTH|AUTHORIZATION|JWT|DSN|WEBHOOK|(CUSTOM|OTLP\w*)_HEADERS)(_|$)|_PWD$`)
	credentialValue = regexp.MustCompile(`(?i)://[^/@\s]*:[^/@\s]+@|https?://[^/@\s]+@|authorization\s*[:=]|password=`)
)

const gitSettings = "GIT_CONFIG_"

// hostInbox matches the socket and token by which a host is woken. Whoever has them can
// speak in the user's conversation, so no policy lets them through.
var hostInbox = []string{"CLAUDE_CODE_MESSAGING_*"}

// hostMarkers describe the agent session that started the gateway. A child that
// inherited them would take itself for a part of that session.
var hostMarkers = []string{
	ChildMarker,
	"CLAUDECODE", "CLAUDE_PID", "CLAUDE_EFFORT", "CLAUDE_PROJECT_DIR", "CLAUDE_ENV_FILE", "CLAUDE_AGENT_SDK_*",
	"CLAUDE_CODE_CHILD_SESSION", "CLAUDE_CODE_ENTRYPOINT", "CLAUDE_CODE_EXECPATH",
	"CLAUDE_CODE_CHILD_NOTES_DIR", "CLAUDE_CODE_LAUNCHED_BY_SESSION_IDS",
	"CLAUDE_CODE_SESSION_*", "CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SKIP_PROMPT_HISTORY", "CLAUDE_CODE_SSE_PORT",
	"CODEX_CI", "CODEX_INTERNAL_*", "CODEX_MANAGED_*", "CODEX_SANDBOX*", "CODEX_SESSION_ID", "CODEX_THREAD_ID", "CODEX_TOOL_CALL_ID",
	"AI_AGENT", "GEMINI_CLI", "OPENCODE",
}

// AgentSession returns the name of a variable that shows env to be that of a model's
// command, or "". A model can unset it, so it stops only one that means well.
func AgentSession(env []string) string {
	for _, name := range []string{"CLAUDECODE", "CLAUDE_CODE_SESSION_ID", "CODEX_THREAD_ID", "GEMINI_CLI", "OPENCODE", "AI_AGENT"} {
		if Get(env, name) != "" {
			return name
		}
	}
	return ""
}

// A Policy says what a child gets of its caller's environment. The lists hold
// path.Match patterns.
type Policy struct {
	// Own are the credentials of the child's own runtime.
	Own []string
	// Pass are let through whatever they look like.
	Pass []string
	// Drop are removed, whatever the other lists say.
	Drop []string
	// Set are added last.
	Set map[string]string
}

// Apply returns env without foreign credentials and host markers, sorted.
func (p Policy) Apply(env []string) []string {
	kept, gitIsWhole := map[string]string{}, true
	for _, entry := range env {
		if name, value, ok := strings.Cut(entry, "="); ok && p.keeps(name, value) {
			kept[name] = value
		} else if strings.HasPrefix(name, gitSettings+"KEY_") || strings.HasPrefix(name, gitSettings+"VALUE_") {
			gitIsWhole = false
		}
	}
	if !gitIsWhole {
		delete(kept, gitSettings+"COUNT") // Git refuses to run if a counted setting is missing.
	}
	maps.Copy(kept, p.Set)
	cleaned := make([]string, 0, len(kept))
	for _, name := range slices.Sorted(maps.Keys(kept)) {
		cleaned = append(cleaned, name+"="+kept[name])
	}
	return cleaned
}

func (p Policy) keeps(name, value string) bool {
	switch {
	case matches(p.Drop, name), matches(hostInbox, name):
		return false
	case matches(p.Pass, name), matches(p.Own, name):
		return true
	case matches(hostMarkers, name):
		return false
	}
	return !IsWithheld(name, value)
}

// IsWithheld reports whether a variable is a credential that a child gets only
// if a Policy lists it.
func IsWithheld(name, value string) bool {
	// Without its proxy, a runtime could not reach its model.
	return IsCredential(name, value) && !strings.HasSuffix(strings.ToUpper(name), "_PROXY")
}

// Withheld returns the names of the credentials in env that the policy removes, and
// would let through if Pass named them.
func (p Policy) Withheld(env []string) (names []string) {
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		if _, set := p.Set[name]; !set && IsWithheld(name, value) && !p.keeps(name, value) && !matches(p.Drop, name) && !matches(hostMarkers, name) && !matches(hostInbox, name) {
			names = append(names, name)
		}
	}
	return names
}

// Has reports whether env has a variable whose name matches a path.Match pattern.
func Has(env []string, pattern string) bool {
	return slices.ContainsFunc(env, func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return matches([]string{pattern}, name)
	})
}

// Logins returns the names in env that hold the runtime's own credentials,
// other than those passed on purpose. A pattern such as VENDOR_* also matches
// plain settings, so it counts only what looks like a credential.
func (p Policy) Logins(env []string) []string {
	var names []string
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		own := slices.Contains(p.Own, name) || matches(p.Own, name) && IsCredential(name, value)
		if own && !matches(p.Pass, name) {
			names = append(names, name)
		}
	}
	return names
}

// IsCredential reports whether a variable looks like one that holds a secret.
func IsCredential(name, value string) bool {
	// Git's numbered keys name its settings.
	named := credentialName.MatchString(name) && !strings.HasPrefix(name, gitSettings)
	return named || credentialValue.MatchString(value)
}

func matches(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, name) // A malformed pattern matches nothing.
		return matched
	})
}
