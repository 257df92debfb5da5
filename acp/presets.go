package acp

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/rules"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// object is a JSON object to send.
type object = map[string]any

// A preset is what is known of an agent beyond its handshake. The zero value is
// an unknown agent.
type preset struct {
	command     []string
	npmPackage  string
	credentials []string
	// homeVariables may move the agent's state out of its usual place.
	homeVariables []string
	// login is a sentence that says how to log in.
	login string
	// modes holds only levels that the tests prove against the real agent.
	modes map[driver.Permission]string
	// selfApproving is a mode in which a model answers the requests for permission,
	// and asking the one that takes its place.
	selfApproving, asking string
	// caveats are those that the real agent has shown.
	caveats caveats
	// prepare keeps the repository's own settings from running.
	prepare func(driver.Spec) (preparation, error)
}

// A preparation is what a preset adds to the start of a session.
type preparation struct {
	env []string
	// meta is the _meta of the request for the session.
	meta object
	// blind is set if the agent will not read the workspace's instruction files.
	blind bool
}

var presets = map[string]preset{
	"opencode": {
		command: []string{"opencode", "acp"}, npmPackage: "opencode-ai",
		credentials:   []string{"OPENCODE_API_KEY", "OPENCODE_CONFIG_CONTENT"},
		login:         "Run `opencode auth login`, or list the variable that holds your key under the provider's passEnv.",
		homeVariables: []string{"OPENCODE_CONFIG_DIR"},
		prepare:       prepareOpenCode,
		caveats:       openCodeCaveats,
	},
	"gemini": {
		command: []string{"gemini", "--acp"}, npmPackage: "@google/gemini-cli",
		credentials:   []string{"GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_APPLICATION_CREDENTIALS"},
		login:         "Run `gemini` once to log in, or set GEMINI_API_KEY.",
		homeVariables: []string{"GEMINI_CLI_HOME"},
		prepare:       prepareGemini,
		caveats:       geminiCaveats,
	},
	"codex-acp": {
		command: []string{"codex-acp"}, npmPackage: "@agentclientprotocol/codex-acp",
		credentials:   []string{"CODEX_API_KEY", "CODEX_ACCESS_TOKEN", "OPENAI_API_KEY", "DEFAULT_AUTH_REQUEST"},
		login:         "Run `codex login`, or `codex login --with-api-key`.",
		modes:         map[driver.Permission]string{driver.ReadOnly: "read-only", driver.FullAccess: "agent-full-access"},
		homeVariables: []string{"CODEX_HOME"},
		prepare:       prepareCodex,
		caveats:       caveats{driver.CaveatRepository: "Codex's own git runs a repository's clean filters outside the sandbox, even under read-only."},
	},
	"claude-agent-acp": {
		command: []string{"claude-agent-acp"}, npmPackage: "@agentclientprotocol/claude-agent-acp",
		credentials:   []string{"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_CUSTOM_HEADERS", "CLAUDE_CODE_OAUTH_TOKEN"},
		login:         "Run `claude auth login`, or set ANTHROPIC_API_KEY.",
		homeVariables: []string{"CLAUDE_CONFIG_DIR"},
		prepare:       prepareClaude,
		caveats:       claudeCaveats,

		selfApproving: "auto", asking: "default",
	},
}

// trusted reports whether a person has chosen to run the agent as it is, with
// whatever the repository sets up for it.
func trusted(spec driver.Spec) bool { return spec.Root && driver.FullAccess.Within(spec.Permission) }

func prepareOpenCode(spec driver.Spec) (preparation, error) {
	if trusted(spec) {
		return preparation{}, nil
	}
	return preparation{env: []string{"OPENCODE_DISABLE_PROJECT_CONFIG=1"}, blind: true}, nil
}

func prepareClaude(spec driver.Spec) (preparation, error) {
	// In some of its modes the client is never asked, and so could not allow these.
	options := object{"allowedTools": []string{"mcp__" + toolServer}}
	if !trusted(spec) {
		options["settingSources"] = []string{"user"}
	}
	prepared := preparation{meta: object{"claudeCode": object{"options": options}}, blind: !trusted(spec)}
	if !spec.Root {
		// Otherwise the model would have to search for the gateway's tools first.
		prepared.env = []string{"ENABLE_TOOL_SEARCH=false"}
	}
	return prepared, nil
}

// Gemini CLI needs to trust the workspace for the gateway's tools, and then
// loads its settings.
func prepareGemini(spec driver.Spec) (preparation, error) {
	return preparation{env: []string{"GEMINI_CLI_TRUST_WORKSPACE=true"}, blind: true},
		refuseSettings(spec, ".gemini/settings.json", ".gemini/.env", ".gemini/policies", ".gemini/agents")
}

// codex-acp marks every workspace as trusted, whatever its client says.
func prepareCodex(spec driver.Spec) (preparation, error) {
	const variable = "CODEX_CONFIG"
	config, theirs := object{}, object{}
	if json.Unmarshal([]byte(cmp.Or(environ.Get(spec.Env, variable), "{}")), &theirs) != nil {
		return preparation{}, fmt.Errorf("%s must hold a JSON object; correct it or unset it", variable)
	}
	for _, name := range spec.Hidden {
		config["shell_environment_policy.set."+name] = ""
	}
	// Either would bring the login back.
	config["allow_login_shell"], config["features.shell_snapshot"] = false, false
	config["features.unbounded_connection_retries"] = false
	// Otherwise a steer abandons a response whose command then outlasts the answer.
	config["features.instant_interrupt"] = false
	// Otherwise most models could reach the gateway's tools only from a script.
	config["features.code_mode.direct_only_tool_namespaces"] = []string{"mcp__" + strings.ReplaceAll(toolServer, "-", "_")}
	if spec.NoInstructionFiles {
		config["project_doc_max_bytes"] = 0
	}
	if !driver.FullAccess.Within(spec.Permission) {
		// These act outside the sandbox.
		config["features.hooks"], config["features.apps"], config["features.plugins"], config["notify"] = false, false, false, []string{}
	}
	data, err := json.Marshal(nested(theirs, config))
	if err != nil {
		return preparation{}, err
	}
	return preparation{env: []string{variable + "=" + string(data)}, blind: spec.NoInstructionFiles},
		refuseSettings(spec, ".codex/config.toml", ".codex/hooks.json", ".codex/rules")
}

// nested merges layers of settings, and turns their dotted keys into tables.
// codex-acp adds tables of its own, which overwrite such keys at random.
func nested(layers ...object) object {
	root := object{}
	for _, layer := range layers {
		for _, key := range slices.Sorted(maps.Keys(layer)) {
			table, path := root, strings.Split(key, ".")
			for _, name := range path[:len(path)-1] {
				inner, ok := table[name].(object)
				if !ok {
					inner = object{}
					table[name] = inner
				}
				table = inner
			}
			table[path[len(path)-1]] = layer[key]
		}
	}
	return root
}

// refuseSettings fails if the repository has one of these files, for an agent
// that cannot be told to ignore them.
func refuseSettings(spec driver.Spec, names ...string) error {
	if trusted(spec) {
		return nil
	}
	home, _ := filepath.EvalSymlinks(environ.Get(spec.Env, "HOME")) // With none, no directory is spared.
	for _, dir := range rules.Dirs(spec.Workspace) {
		for _, name := range names {
			if path := filepath.Join(dir, name); dir != home && exists(path) {
				return driver.Errorf(driver.CodeUnsupportedCapability, "this agent would run whatever %s sets up, unasked; choose another provider, "+
					"or, if you trust the repository, use a provider row that has the agent's command and no preset", path)
			}
		}
	}
	return nil
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
