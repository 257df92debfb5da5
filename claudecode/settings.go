package claudecode

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/rules"
)

const byteOrderMark = "\uFEFF"

// harmlessSettings are the user's settings that a bounded child keeps, because
// none of them lets it do more. A dot leads into an object.
var harmlessSettings = []string{
	// Logging in.
	"apiKeyHelper", "customHeadersHelper", "proxyAuthHelper", "otelHeadersHelper",
	"awsAuthRefresh", "awsCredentialExport", "gcpAuthRefresh", "inferenceIdpOidc",
	"forceLoginMethod", "forceLoginOrgUUID", "forceLoginGatewayUrl", "allowedProviders",
	// Models.
	"model", "modelOverrides", "modelPricing", "modelSettings",
	"availableModels", "availableModelsMatch", "enforceAvailableModels", "deniedModels",
	"effortLevel", "maxEffortLevel", "alwaysThinkingEnabled", "showThinkingSummaries", "promptCacheTtl",
	// Credentials, which may be masked. All other restrictions are taken from every file alike.
	"sandbox.credentials.files", "sandbox.credentials.envVars",
	// Preferences.
	"cleanupPeriodDays", "language", "attribution", "includeCoAuthoredBy", "skipWebFetchPreflight",
}

// userSettings is the content of the user's settings.json.
type userSettings object

// readUserSettings fails on a damaged file, whose deny rules would otherwise be lost.
func readUserSettings(env []string) (userSettings, error) {
	path := filepath.Join(rules.ClaudeHome(env), "settings.json")
	if !filepath.IsAbs(path) {
		// Claude Code would look for it in the workspace.
		return nil, fmt.Errorf("the path of Claude Code's settings, %s, is relative; set HOME or CLAUDE_CONFIG_DIR to an absolute path", path)
	}
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("reading Claude Code's settings: %w", err)
	}
	var settings userSettings
	if data = bytes.TrimSpace(bytes.TrimPrefix(data, []byte(byteOrderMark))); len(data) == 0 {
		return settings, nil
	}
	if err := json.Unmarshal(data, &settings); err != nil {
		return nil, fmt.Errorf("%s must be a JSON object, without comments or trailing commas: %w", path, err)
	}
	return settings, nil
}

// env returns the variables that the settings define.
func (u userSettings) env() map[string]string {
	defined, _ := u["env"].(object)
	variables := make(map[string]string, len(defined))
	for name, value := range defined {
		switch value := value.(type) {
		case string, bool:
			variables[name] = fmt.Sprint(value)
		case float64:
			variables[name] = strconv.FormatFloat(value, 'f', -1, 64)
		}
	}
	return variables
}

// over returns env as Claude Code will see it, with the settings' variables last.
func (u userSettings) over(env []string) []string {
	env = slices.Clone(env)
	for name, value := range u.env() {
		env = append(env, name+"="+value)
	}
	return env
}

func (u userSettings) harmless() object {
	kept := object{}
	for _, path := range harmlessSettings {
		if value := settingAt(u, path); value != nil {
			setSetting(kept, path, value)
		}
	}
	return kept
}

func settingAt(settings object, path string) any { return rules.Settings(settings).At(path) }

func setSetting(settings object, path string, value any) {
	key, rest, nested := strings.Cut(path, ".")
	if !nested {
		settings[key] = value
		return
	}
	inner, ok := settings[key].(object)
	if !ok {
		inner = object{}
		settings[key] = inner
	}
	setSetting(inner, rest, value)
}

func appendSetting(settings object, path string, value any) {
	list, _ := settingAt(settings, path).([]any)
	setSetting(settings, path, append(list, value))
}
