package hosts

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/adapter/runtimes"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/version"
)

// An object is a JSON object or a TOML table. The entries of all hosts have a
// command, args and env.
type object = map[string]any

// locations are the gateway's own variables. They hold paths, and are the only
// ones whose values are written down.
var locations = []string{runtimes.RootVariable, runtimes.NodeVariable, pathVariable}

// runtimeSettings are the variables, other than logins, that a runtime should see
// behind Codex as it would in a terminal. A pattern stands for those that are set.
var runtimeSettings = []string{
	"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_BASE_URL", "CLAUDE_CODE_OAUTH_TOKEN", "CLAUDE_CONFIG_DIR", "CLAUDE_CODE_*",
	"CODEX_HOME", "OPENAI_BASE_URL", "OPENAI_*", "DSH_HOME", "DSH_TELEMETRY_*", "DEEPSEEK_*", "GEMINI_*", "GOOGLE_*", "OPENCODE_*", "CLOUD_ML_*",
	"HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "*_PROXY", "*_proxy", "NODE_EXTRA_CA_CERTS", "SSL_CERT_*", "XDG_*_HOME", "DISABLE_*",
	"API_TIMEOUT_MS", "CODEX_CA_CERTIFICATE", "*_CA_BUNDLE",
	// A cloud's login also needs to know its tenant, project and region.
	"AWS_*", "AZURE_*", "CLOUDSDK_*", "GCLOUD_*", "VERTEX_REGION_*",
	// A login that is saved in the desktop's keyring is reached through these.
	"DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR",
}

// goRun matches where `go run` puts a program: a work directory, or the build cache.
var goRun = regexp.MustCompile(`/go-build\d+/|/[0-9a-f]{64}-d/`)

// Program returns the path by which hosts are to start the executable. It prefers
// the name on PATH, which outlasts an upgrade that moves what it links to.
func Program(env []string, executable string) (string, error) {
	if goRun.MatchString(executable) {
		return "", errors.New("this program was built by `go run`, and will be deleted; install it with `go install`, and run setup from that")
	}
	self, err := os.Stat(executable)
	if err != nil {
		return "", err
	}
	onPath, _ := environ.LookPath(env, version.Name)
	if other, err := os.Stat(onPath); err == nil && os.SameFile(self, other) {
		return onPath, nil
	}
	return executable, nil
}

// entry completes a host's entry with what starts this gateway, whichever
// variables the host strips.
func (s Setup) entry(entry object, args ...any) object {
	if usual, _ := environ.Home([]string{"HOME=" + environ.Get(s.Env, "HOME")}); s.Home != usual {
		args = append(args, "--home", s.Home)
	}
	if s.Profile != "" {
		args = append(args, "--profile", s.Profile)
	}
	entry["command"], entry["args"] = s.Program, args
	env := object{}
	if environ.Get(s.Env, runtimes.RootVariable) != "" {
		env[runtimes.RootVariable] = runtimes.Root(s.Env, s.Home)
	}
	if node, err := runtimes.Node(s.Env); err == nil && environ.Get(s.Env, runtimes.NodeVariable) != "" {
		env[runtimes.NodeVariable] = node
	}
	if dirs := s.programDirs(); dirs != "" {
		env[pathVariable] = dirs
	}
	if len(env) > 0 {
		entry["env"] = env
	}
	return entry
}

// forwarded names the variables that Codex is to pass on.
func (s Setup) forwarded() []any {
	patterns := slices.Concat(runtimeSettings, s.Logins)
	names := slices.DeleteFunc(slices.Clone(patterns), func(pattern string) bool { return strings.ContainsAny(pattern, "*?[") })
	for _, entry := range (environ.Policy{Own: s.Logins}).Apply(s.Env) {
		name, _, _ := strings.Cut(entry, "=")
		if slices.ContainsFunc(patterns, func(pattern string) bool { matched, _ := path.Match(pattern, name); return matched }) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	var list []any
	for _, name := range slices.Compact(names) {
		list = append(list, name)
	}
	return list
}

// commandOf returns the command line of an entry.
func commandOf(value any) []string {
	entry, _ := value.(object)
	program, _ := entry["command"].(string)
	args, _ := entry["args"].([]any)
	argv := []string{program}
	for _, arg := range args {
		argv = append(argv, fmt.Sprint(arg))
	}
	return argv
}

// ours reports whether setup could have written old. An entry with options of its
// own, such as a narrower permission, is the user's.
func ours(old, wanted any) bool {
	if _, isEntry := wanted.(object); !isEntry {
		return true
	}
	was, now := commandOf(old), commandOf(wanted)
	name := filepath.Base(was[0])
	return (name == version.Name || name == filepath.Base(now[0])) && slices.Equal(fixedArgs(was), fixedArgs(now))
}

// fixedArgs returns a command's arguments, less the options that may differ
// between two entries of ours.
func fixedArgs(argv []string) (fixed []string) {
	for i := 1; i < len(argv); i++ {
		if slices.Contains([]string{"--home", "--profile", waitLimitFlag}, argv[i]) {
			i++
		} else {
			fixed = append(fixed, argv[i])
		}
	}
	return fixed
}

// mergeArgs keeps the old wait limit, which goes with the old timeout.
func mergeArgs(old, wanted any) []any {
	was, _ := old.([]any)
	now, _ := wanted.([]any)
	merged := slices.Clone(now)
	if from, to := slices.Index(was, any(waitLimitFlag)), slices.Index(now, any(waitLimitFlag)); from >= 0 && to >= 0 && from+1 < len(was) {
		merged[to+1] = was[from+1]
	}
	return merged
}

// merge brings our old entry up to date, and keeps what the user has added to it.
func merge(old, wanted any) any {
	was, _ := old.(object)
	now, isEntry := wanted.(object)
	if !isEntry {
		return wanted
	}
	merged := maps.Clone(now)
	maps.Copy(merged, was)
	merged["command"], merged["args"] = now["command"], mergeArgs(was["args"], now["args"])

	env := object{}
	theirs, _ := was["env"].(object)
	maps.Copy(env, theirs)
	maps.DeleteFunc(env, func(name string, _ any) bool { return slices.Contains(locations, name) })
	located, _ := now["env"].(object)
	if maps.Copy(env, located); len(env) > 0 || theirs != nil {
		merged["env"] = env
	}
	if missing := unforwarded(was, now); len(missing) > 0 {
		names, _ := was["env_vars"].([]any)
		merged["env_vars"] = slices.Concat(names, missing)
	}
	return merged
}

// unforwarded returns the names in the wanted entry's env_vars that the old one lacks.
func unforwarded(old, wanted object) []any {
	needed, _ := wanted["env_vars"].([]any)
	names, _ := old["env_vars"].([]any)
	return slices.DeleteFunc(slices.Clone(needed), func(name any) bool { return slices.Contains(names, name) })
}
