package scratch

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/adapter/runtimes"
)

// The made-up logins of a world.
const (
	OpenAIKey    = "scripted-openai-key"
	AnthropicKey = "scripted-anthropic-key"
	DeepSeekKey  = "scripted-deepseek-key"
	GeminiKey    = "scripted-gemini-key"
)

// The model providers in Codex's configuration. Both lead to the scripted model,
// and send their name in ProviderHeader.
const (
	CodexProvider      = "scripted"
	OtherCodexProvider = "scripted-other"
	ProviderHeader     = "X-Scripted-Provider"
)

// OtherOpenCodeModel is in OpenCode's configuration, and is not its default.
const OtherOpenCodeModel = "scripted/conformance-model"

// aimAgents points each known agent at the model, with telemetry, updates and retries off.
func (w *World) aimAgents(options Options) error {
	w.aimClaude()
	return errors.Join(w.aimCodex(options), w.aimDsh(), w.aimOpenCode(), w.aimGemini())
}

// Settings returns the paths of the agents' configuration files.
func (w *World) Settings() []string { return slices.Clone(w.settings) }

func (w *World) configure(file, content string) error {
	w.settings = append(w.settings, file)
	return w.WriteFile(file, content)
}

func (w *World) setenv(entries ...string) { w.Env = append(w.Env, entries...) }

func (w *World) aimCodex(options Options) error {
	w.setenv("OPENAI_API_KEY=" + OpenAIKey)
	if runtimes.Codex.Installed(w.Runtimes) {
		w.setenv("CODEX_PATH=" + filepath.Join(w.Bin, "codex"))
	}
	var config strings.Builder
	if options.CodexModel != "" {
		fmt.Fprintf(&config, "model = %q\n", options.CodexModel)
	}
	fmt.Fprintf(&config, `model_provider = %q
check_for_update_on_startup = false
analytics.enabled = false
features.plugins = false
features.apps = false
features.daemon_updates = false
features.api_key_model_discovery = false
`, CodexProvider)
	for _, name := range []string{CodexProvider, OtherCodexProvider} {
		fmt.Fprintf(&config, `
[model_providers.%[1]s]
name = %[1]q
base_url = "%[2]s/v1"
env_key = "OPENAI_API_KEY"
http_headers = { %[3]s = %[1]q }
request_max_retries = 0
stream_max_retries = 0
`, name, w.Model.URL, ProviderHeader)
	}
	return w.configure(w.CodexConfig, config.String())
}

func (w *World) aimClaude() {
	w.setenv("ANTHROPIC_API_KEY="+AnthropicKey, "ANTHROPIC_BASE_URL="+w.Model.URL,
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "DISABLE_AUTOUPDATER=1", "DISABLE_TELEMETRY=1",
		"CLAUDE_CODE_MAX_RETRIES=0", "CLAUDE_CODE_DISABLE_NONSTREAMING_FALLBACK=1")
	if runtimes.ClaudeSDK.Installed(w.Runtimes) {
		w.setenv("CLAUDE_CODE_EXECUTABLE=" + filepath.Join(w.Bin, "claude"))
	}
}

func (w *World) aimDsh() error {
	w.setenv("DEEPSEEK_API_KEY="+DeepSeekKey, "DEEPSEEK_BASE_URL="+w.Model.URL, "DSH_TELEMETRY_DISABLED=1")
	// The stock models take no images.
	return w.configure(filepath.Join(w.DshHome, "settings.yaml"), `llm-deepseek:
  models:
    - {id: deepseek-v4-flash, inputModalities: [text, image]}
    - {id: deepseek-v4-pro}
  retryPolicy: {mode: normal, maxRetries: 0}
`)
}

// noKeepAlive is a plugin for OpenCode, whose ACP side calls its own server over HTTP. On a busy
// machine that server can close an idle connection just as a call takes it, and the call is lost.
const noKeepAlive = `const real = fetch;
globalThis.fetch = (request, options) => real(request, request.url?.startsWith("http://127.0.0.1:") ? { ...options, keepalive: false } : options);
export const NoKeepAlive = async () => ({});
`

func (w *World) aimOpenCode() error {
	w.setenv("OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_DEFAULT_PLUGINS=1",
		"OPENCODE_DISABLE_LSP_DOWNLOAD=1",
		// OpenCode fetches a package for plugin authors at each start.
		"npm_config_offline=true")
	dir := filepath.Join(w.Home, ".config", "opencode")
	if err := w.configure(filepath.Join(dir, "plugins", "no-keep-alive.js"), noKeepAlive); err != nil {
		return err
	}
	return w.configure(filepath.Join(dir, "opencode.json"), fmt.Sprintf(`{
  "$schema": "https://opencode.ai/config.json",
  "model": "scripted/scripted-model",
  "enabled_providers": ["scripted"],
  "provider": {"scripted": {
    "npm": "@ai-sdk/openai-compatible",
    "options": {"baseURL": "%[1]s/v1", "apiKey": %[2]q},
    "models": {"scripted-model": %[3]s, "conformance-model": %[3]s}
  }}
}
`, w.Model.URL, OpenAIKey, `{"reasoning": true, "limit": {"context": 1000000, "output": 8192},
      "modalities": {"input": ["text", "image"], "output": ["text"]},
      "variants": {"low": {"reasoningEffort": "low"}, "high": {"reasoningEffort": "high"}}}`))
}

func (w *World) aimGemini() error {
	w.setenv("GEMINI_API_KEY="+GeminiKey, "GOOGLE_GEMINI_BASE_URL="+w.Model.URL)
	return w.configure(filepath.Join(w.Home, ".gemini", "settings.json"), literal(map[string]any{
		"general":  map[string]any{"enableAutoUpdate": false, "enableAutoUpdateNotification": false, "maxAttempts": 1},
		"model":    map[string]any{"name": "gemini-2.5-flash"},
		"privacy":  map[string]any{"usageStatisticsEnabled": false},
		"security": map[string]any{"auth": map[string]any{"selectedType": "gemini-api-key"}},
	}))
}
