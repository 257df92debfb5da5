package codex

import (
	"cmp"
	"context"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/adapter/runtimes"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// userConfig is what matters here of the configuration that Codex loaded.
type userConfig struct {
	ModelProvider    string         `json:"model_provider"`
	LoginMethod      string         `json:"forced_login_method"`
	LoginStore       string         `json:"cli_auth_credentials_store"`
	OpenAIBaseURL    string         `json:"openai_base_url"`
	Instructions     string         `json:"developer_instructions"`
	InstructionFiles []string       `json:"project_doc_fallback_filenames"`
	Features         map[string]any `json:"features"`
	MCPServers       map[string]any `json:"mcp_servers"`
	WebSearch        string         `json:"web_search"`
	Environment      struct {
		Exclude     []string          `json:"exclude"`
		IncludeOnly []string          `json:"include_only"`
		Filters     map[string]string `json:"filters"`
	} `json:"shell_environment_policy"`

	// dirs are the directories that it came from, and projectDirs those of them in a
	// repository that the user has trusted, from the outermost.
	dirs, projectDirs []string
	// redefined are the servers that such a repository says how to start.
	redefined []string
	required  requirements
	managed   []managedLayer
}

func (s *session) readConfig(ctx context.Context) (userConfig, error) {
	var reply struct {
		Config userConfig
		Layers []struct {
			Name           struct{ Type, File, DotCodexFolder string }
			Config         object
			DisabledReason string
		}
	}
	err := s.conn.Call(ctx, "config/read", object{"cwd": s.spec.Workspace, "includeLayers": true}, &reply)
	if err != nil {
		return userConfig{}, err
	}
	user := reply.Config
	for _, layer := range reply.Layers {
		if strings.HasPrefix(layer.Name.Type, "legacyManaged") {
			user.managed = append(user.managed, managedLayer{cmp.Or(layer.Name.File, "managed_config.toml, from device management"), layer.Config})
		}
		switch {
		case layer.DisabledReason != "":
		case layer.Name.File != "":
			user.dirs = append(user.dirs, filepath.Dir(layer.Name.File))
		case layer.Name.DotCodexFolder != "":
			user.dirs = append(user.dirs, layer.Name.DotCodexFolder)
			user.projectDirs = append(user.projectDirs, layer.Name.DotCodexFolder)
			user.redefined = append(user.redefined, definedServers(layer.Config)...)
		}
	}
	slices.SortFunc(user.projectDirs, func(a, b string) int { return len(a) - len(b) })
	user.required, err = s.readRequirements(ctx)
	return user, err
}

// settings override config.toml for one thread. A key is a dotted path, and a
// table is merged with the user's.
type settings map[string]any

var (
	// outsideFeatures act outside the sandbox, and are on by default.
	outsideFeatures = []string{
		"apps", "plugins", "browser_use", "computer_use", "image_generation", "tool_suggest", "skill_mcp_dependency_install",
	}
	// optInFeatures do too. They are named only if the user turned them on,
	// because other versions of Codex may not know them.
	optInFeatures = []string{"memories", "config_tools", "artifact", "agent_message_board"}
)

// restrictions returns the settings that hold a thread to spec.
func restrictions(spec driver.Spec, user userConfig) settings {
	c := settings{"tools.experimental_request_user_input.enabled": false}
	c.disable("goals", "unbounded_connection_retries") // A goal starts turns by itself.
	if !spec.Root || spec.Filter.Allow != nil {
		c["agents.enabled"] = false
		c.disable("multi_agent_v2") // It overrules agents.enabled.
	}
	c.filterTools(spec.Filter)
	c.guardEnvironment(spec, user)
	if spec.Permission != driver.FullAccess || spec.Filter.Allow != nil || len(spec.UserServers) > 0 {
		c.removeOutsideTools(user)
	}
	if spec.Permission != driver.FullAccess {
		// Both run unsandboxed, and a hook can answer an approval request.
		c.disable("hooks")
		c["notify"] = []string{}
	}
	if spec.NoInstructionFiles {
		c["project_doc_max_bytes"] = 0
	}
	return c
}

// preferences returns the settings that a thread is safe without.
func preferences(spec driver.Spec, user userConfig) settings {
	c := settings{"project_doc_fallback_filenames": append(user.InstructionFiles, "CLAUDE.md")}
	c.disable("instant_interrupt") // A steer would throw away the response in flight.
	if spec.Root {
		c["tools.update_plan.enabled"] = true
	}
	if spec.Effort != "" {
		c["model_reasoning_effort"] = spec.Effort
	}
	if len(spec.Tools) > 0 {
		c["features.code_mode.direct_only_tool_namespaces"] = []string{toolNamespace}
	}
	return c
}

func (c settings) disable(features ...string) {
	for _, feature := range features {
		c["features."+feature] = false
	}
}

// filterTools covers all but apply_patch, which only a catalog can remove.
func (c settings) filterTools(filter driver.ToolFilter) {
	if !filter.Allows(toolShell) {
		c.disable("shell_tool")
	}
	if !filter.Allows(toolImage) {
		c.disable("view_image")
	}
	if !filter.Allows(toolWeb) {
		c["web_search"] = "disabled"
	}
}

func (c settings) removeOutsideTools(user userConfig) {
	c.disable(outsideFeatures...)
	for _, feature := range optInFeatures {
		if value := user.Features[feature]; value != nil && value != false || user.required.FeatureRequirements[feature] {
			c.disable(feature)
		}
	}
	// A table, since a server's name may hold a dot.
	servers := object{}
	for name := range user.MCPServers {
		servers[name] = object{"enabled": false}
	}
	c["mcp_servers"] = servers
}

// guardEnvironment keeps the login from commands and gives them the gateway's
// variables, on top of the user's own policy.
func (c settings) guardEnvironment(spec driver.Spec, user userConfig) {
	// Either would run the user's profile, which may export the login again.
	c["allow_login_shell"] = false
	c.disable("shell_snapshot")

	set := map[string]string{}
	if marker := environ.Get(spec.Env, environ.ChildMarker); marker != "" {
		set[environ.ChildMarker] = marker
	}
	if spec.Permission == driver.WorkspaceWrite {
		set["TMPDIR"] = tempDir(spec)
		maps.Copy(set, toolchains(spec, user))
	}
	hidden := slices.Clone(spec.Hidden)
	for name := range housekeepingEnv(spec) {
		if callers := environ.Get(spec.Env, name); callers != "" {
			set[name] = callers
		} else {
			hidden = append(hidden, name)
		}
	}
	// Codex applies exclusions, then set, then inclusions if there are any. The
	// lists and the filters table are two spellings, and one displaces the other.
	policy, theirs := object{"set": set}, user.Environment
	if len(theirs.Filters) == 0 {
		policy["exclude"] = append(append([]string{}, theirs.Exclude...), hidden...)
		if len(theirs.IncludeOnly) > 0 {
			policy["include_only"] = slices.AppendSeq(theirs.IncludeOnly, maps.Keys(set))
		}
	} else {
		filters := object{}
		if slices.Contains(slices.Collect(maps.Values(theirs.Filters)), "include") {
			for name := range set {
				filters[name] = "include"
			}
		}
		for _, name := range hidden {
			filters[name] = "exclude"
		}
		policy["filters"] = filters
	}
	c["shell_environment_policy"] = policy
}

var quotedKey = regexp.MustCompile("`([^`]+)`")

// checkHonoured fails if one of Codex's warnings names one of these settings.
func (c settings) checkHonoured(warnings []string) error {
	text := renamedFeature.ReplaceAllString(strings.Join(warnings, "\n"), "") // Such a requirement has been checked.
	for _, match := range quotedKey.FindAllStringSubmatch(text, -1) {
		for key := range c {
			if strings.HasPrefix(key+".", match[1]+".") {
				return driver.Errorf(driver.CodeUnsupportedCapability,
					"this Codex ignores the setting %s, which a restriction on the child depends on; use Codex %s",
					key, runtimes.Codex.Version)
			}
		}
	}
	return nil
}
