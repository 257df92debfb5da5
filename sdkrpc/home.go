package sdkrpc

import (
	"errors"
	"path/filepath"
	"slices"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/textfile"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/yamlfile"
)

const (
	homeVariable     = "DSH_HOME"
	keyVariable      = "DEEPSEEK_API_KEY"
	maxSettingsBytes = 1 << 20
)

// dshHome is absolute, since dsh would look for a relative one in the workspace.
func dshHome(env []string) (string, error) {
	if dir := environ.Get(env, homeVariable); dir != "" {
		return environ.Abs(env, dir)
	}
	if home := environ.Get(env, "HOME"); home != "" {
		return filepath.Abs(filepath.Join(home, ".dsh"))
	}
	return "", errors.New("dsh has no home for its settings and login; set HOME or " + homeVariable)
}

// credentials names the variables that the user's dsh settings take keys from.
func credentials(env []string) []string {
	names := []string{keyVariable}
	// Settings that cannot be read are for dsh to report.
	if home, err := dshHome(env); err == nil {
		text, _ := textfile.ReadFile(filepath.Join(home, "settings.yaml"), maxSettingsBytes)
		settings, _ := yamlfile.Parse(text)
		names = append(names, yamlfile.Strings(settings, "llm-deepseek", "apiKeyEnv")...)
		names = append(names, yamlfile.Strings(settings, "llm-pi-ai", "providers", yamlfile.AnyKey, "apiKeyEnv")...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}
