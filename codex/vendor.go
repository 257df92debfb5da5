package codex

import (
	"cmp"
	"fmt"
	"path/filepath"

	"github.com/BurntSushi/toml"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
)

// Vendor makes the provider a [driver.VendorNamer].
func (provider) Vendor(env []string, modelProvider string) string {
	var config struct {
		Provider string `toml:"model_provider"`
		BaseURL  string `toml:"openai_base_url"`
	}
	// Each file outranks the one before. They are optional, and Codex itself reports a broken one.
	for _, file := range []string{filepath.Join(systemDir, "config.toml"), filepath.Join(home(env), "config.toml"), filepath.Join(systemDir, "managed_config.toml")} {
		_, _ = toml.DecodeFile(file, &config)
	}
	if name := cmp.Or(modelProvider, config.Provider, "openai"); name != "openai" {
		return fmt.Sprintf("the model provider %q of Codex's settings", name)
	}
	return environ.Server(cmp.Or(config.BaseURL, environ.Get(env, "OPENAI_BASE_URL")), "OpenAI")
}
