package claudecode

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// defaultRetries replaces Claude Code's ten, which take three minutes to fail.
const defaultRetries = "4"

// pinnedVariables hold whatever the user's environment and settings say. An
// empty value switches one off.
var pinnedVariables = map[string]string{
	// These would go on working, or write files, outside the child's turns and scope.
	"CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",
	"CLAUDE_CODE_DISABLE_AUTO_MEMORY":      "1",
	"CLAUDE_CODE_RESUME_INTERRUPTED_TURN":  "",
	// These would change the model, the tools or the saving of the conversation.
	"CLAUDE_CODE_NO_MODEL_FALLBACK":   "1",
	"CLAUDE_CODE_SIMPLE":              "",
	"CLAUDE_CODE_COORDINATOR_MODE":    "",
	"CLAUDE_CODE_SKIP_PROMPT_HISTORY": "",
	"ENABLE_TOOL_SEARCH":              "false",
	// One of the gateway's tools may be silent for hours.
	"CLAUDE_CODE_SDK_MCP_TOOL_IDLE_TIMEOUT": "0",
	// The seam asks for the one repair of a structured answer.
	"MAX_STRUCTURED_OUTPUT_RETRIES": "1",
}

// cloudCredentials are needed only when the variable that is their key routes
// Claude Code through that cloud.
var cloudCredentials = map[string][]string{
	"CLAUDE_CODE_USE_BEDROCK":                {"AWS_*"},
	"CLAUDE_CODE_USE_MANTLE":                 {"AWS_*"},
	"CLAUDE_CODE_USE_ANTHROPIC_AWS":          {"AWS_*"},
	"CLAUDE_CODE_USE_VERTEX":                 {"GOOGLE_APPLICATION_CREDENTIALS", "CLOUDSDK_AUTH_*"},
	"CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD": {"GOOGLE_APPLICATION_CREDENTIALS", "CLOUDSDK_AUTH_*"},
	"CLAUDE_CODE_USE_FOUNDRY":                {"AZURE_CLIENT_*", "AZURE_FEDERATED_TOKEN_FILE", "AZURE_TOKEN_CREDENTIALS"},
}

func credentials(env []string, user userSettings) []string {
	env = user.over(env)
	patterns := []string{
		"ANTHROPIC_*", "CLAUDE_CODE_OAUTH_*", "CLAUDE_CODE_CLIENT_KEY*", "CLAUDE_CODE_API_KEY_HELPER_*", "CLAUDE_CODE_SKIP_*_AUTH",
		// These only look like credentials.
		"CLAUDE_CODE_*PROXY_AUTH_HELPER*", "CLAUDE_CODE_*GOOGLE_CREDENTIAL_*",
	}
	for name, cloud := range cloudCredentials {
		if isOn(env, name) {
			patterns = append(patterns, cloud...)
		}
	}
	patterns = append(patterns, user.helperCredentials(env)...)
	slices.Sort(patterns)
	return slices.Compact(patterns)
}

func isOn(env []string, name string) bool {
	return slices.Contains([]string{"1", "true", "yes", "on"}, strings.ToLower(environ.Get(env, name)))
}

// Vendor makes the provider a [driver.VendorNamer].
func (provider) Vendor(env []string, _ string) string {
	user, _ := readUserSettings(env) // The start reports that.
	env = user.over(env)
	for _, name := range slices.Sorted(maps.Keys(cloudCredentials)) {
		if isOn(env, name) {
			return "the cloud that " + name + " chooses"
		}
	}
	return environ.Server(environ.Get(env, "ANTHROPIC_BASE_URL"), "Anthropic")
}

var shellName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// hiddenVariables adds the logins in the user's settings to those that the seam knows.
func hiddenVariables(spec driver.Spec, user userSettings) []string {
	own := environ.Policy{Own: credentials(spec.Env, user)}
	names := slices.Concat(spec.Hidden, own.Logins(user.over(nil)))
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return !shellName.MatchString(name) })
}

// environment returns the variables to lay over spec.Env.
func (p *plan) environment(spec driver.Spec, user userSettings, hidden []string) (map[string]string, error) {
	inherited := user.over(spec.Env)
	env := user.env()
	maps.Copy(env, pinnedVariables)
	if spec.Root {
		maps.Copy(env, rootVariables)
	}
	if environ.Get(inherited, "CLAUDE_CODE_MAX_RETRIES") == "" {
		env["CLAUDE_CODE_MAX_RETRIES"] = defaultRetries
	}
	if spec.Permission != driver.FullAccess {
		env["CLAUDE_CODE_PLUGIN_DIRS"] = "" // A plugin's hooks can approve anything.
	}

	var decided []string // The fields of a model request that the plan decides.
	if p.Options.Model != "" {
		decided = append(decided, "model")
	}
	if p.Options.Effort != "" {
		env["CLAUDE_CODE_EFFORT_LEVEL"] = ""
		decided = append(decided, "output_config")
	}
	if spec.MaxOutputTokens > 0 {
		env["CLAUDE_CODE_MAX_OUTPUT_TOKENS"] = strconv.Itoa(spec.MaxOutputTokens)
		decided = append(decided, "max_tokens")
	}
	if extra := environ.Get(inherited, "CLAUDE_CODE_EXTRA_BODY"); extra != "" {
		env["CLAUDE_CODE_EXTRA_BODY"] = withoutFields(extra, decided)
	}

	// Claude Code runs this script before each command, in the command's shell.
	var script strings.Builder
	for _, name := range hidden {
		script.WriteString("unset " + name + "\n")
	}
	// Claude Code itself runs git and the like outside the sandbox, so only commands get a PATH that a child can write.
	if outside, narrowed := environ.OutsidePath(inherited); narrowed && spec.Permission != driver.FullAccess {
		env["PATH"] = outside
		fmt.Fprintf(&script, "export PATH=%s:\"$PATH\"\n", environ.Quote(environ.Get(inherited, "PATH")))
	}
	if spec.Permission == driver.WorkspaceWrite {
		if err := os.MkdirAll(tempDir(spec), 0o700); err != nil {
			return nil, err
		}
		script.WriteString(toolchainScript(spec, inherited))
	}
	env["CLAUDE_ENV_FILE"] = filepath.Join(spec.Scratch, "hide-login.sh")
	return env, os.WriteFile(env["CLAUDE_ENV_FILE"], []byte(script.String()), 0o600)
}

// withoutFields removes fields from a JSON object, and leaves other text as it is.
func withoutFields(text string, names []string) string {
	var fields map[string]json.RawMessage
	if json.Unmarshal([]byte(text), &fields) != nil {
		return text
	}
	for _, name := range names {
		delete(fields, name)
	}
	rest, _ := json.Marshal(fields) // It was JSON a moment ago.
	return string(rest)
}
