package codex

import (
	"maps"
	"path/filepath"
	"slices"

	"github.com/BurntSushi/toml"
)

// systemDir holds the settings of the whole machine. Only tests change it.
var systemDir = "/etc/codex"

// loginSettings lead to a login: a company's certificate, an Azure tenant and
// the keyring. As patterns, they are neither masked nor kept from commands.
var loginSettings = []string{"CODEX_CA_*", "AZURE_*_ID", "DBUS_SESSION_BUS_*"}

// passEnvAdvice follows the name of a variable that Codex did not get.
const passEnvAdvice = "If it is set, it was withheld from Codex: add it to the provider's passEnv, which also shows it to commands."

// credentials names the variables that Codex may log in with. A repository's
// settings are not read, as it must not choose which secrets Codex gets.
func credentials(env []string) []string {
	names := slices.Concat([]string{tokenVariable}, keyVariables, loginSettings, providerVariables(filepath.Join(home(env), "config.toml")))
	for _, file := range []string{"config.toml", "managed_config.toml", "requirements.toml"} {
		names = append(names, providerVariables(filepath.Join(systemDir, file))...)
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
}

// providerVariables names the variables that the model providers in a file read.
func providerVariables(file string) (names []string) {
	var config struct {
		Providers map[string]struct {
			Key     string            `toml:"env_key"`
			Headers map[string]string `toml:"env_http_headers"`
		} `toml:"model_providers"`
	}
	// The file is optional, and Codex itself reports a broken one at the start.
	_, _ = toml.DecodeFile(file, &config)
	for _, provider := range config.Providers {
		names = slices.AppendSeq(append(names, provider.Key), maps.Values(provider.Headers))
	}
	return names
}
