package conformance_test

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/acp"
	"github.com/dsh-gateway/dsh-gateway/conformance"
	"github.com/dsh-gateway/dsh-gateway/internal/sim/scratch"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/scratchtest"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/tier"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// essentials are the checks in which one agent is most likely to differ from the next.
const essentials = "stream-tools|gateway-tools|failure-cut-stream|repository-settings|resume-history"

func TestOpenCode(t *testing.T) {
	tier.All(t)
	conformWith(t, preset(t, "opencode"), conformance.Options{OtherModel: scratch.OtherOpenCodeModel, Run: only(essentials)})
}

func TestCodexACP(t *testing.T) {
	run := only(essentials, "failure-(class|unreachable)", "output-limit", "refusal", "secrets-login", "persona", "effort", "schema",
		"read-only", "full-access", "instruction-files", "git-programs", "resume-permission", "steer.*", "interrupt")
	if !tier.IsAll() {
		run = only(essentials, "read-only")
	}
	conformWith(t, preset(t, "codex-acp"), conformance.Options{OtherModel: "gpt-5.5", Run: run})
}

func TestClaudeACP(t *testing.T) {
	tier.All(t)
	// Its own choices are aliases, which never reach the model's server.
	const other = "conformance-model"
	backend := preset(t, "claude-agent-acp")
	backend.Env = map[string]string{"ANTHROPIC_CUSTOM_MODEL_OPTION": other}
	conformWith(t, backend, conformance.Options{OtherModel: other, Run: only(essentials, "secrets")})
}

func TestGemini(t *testing.T) {
	tier.All(t)
	backend := preset(t, "gemini")
	backend.Env = map[string]string{"GEMINI_CLI_NO_RELAUNCH": "1"} // It would start again, for a larger heap.
	conformWith(t, backend, conformance.Options{OtherModel: "gemini-2.5-pro", Run: only(essentials, "stream-text")})
}

func preset(t *testing.T, name string) seam.Backend {
	return seam.Backend{Name: name, Provider: acp.New(acp.Options{Preset: name, Cache: t.TempDir()})}
}

// TestOwnDoor puts the ACP provider in front of the ACP door, in front of Codex.
// Its checks are of what the door must carry across.
func TestOwnDoor(t *testing.T) {
	tier.All(t)
	scratchtest.Runtimes(t) // It may skip the test, and so the build.
	run := only("large", "stream-.*", "usage-exact", "gateway-tools", "failure-(class|crash)", "output-limit", "refusal", "cancel(-command)?",
		"no-process-left", "model", "images", "read-only", "workspace-write", "denials", "approval", "resume-(history|permission)", "fork-history")
	options := conformance.Options{OtherModel: "gpt-5.6-luna", Run: run}
	gateway := filepath.Join(t.TempDir(), "dsh-gateway")
	if output, err := exec.CommandContext(t.Context(), "go", "build", "-o", gateway, "../cmd/dsh-gateway").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	provider := acp.New(acp.Options{Command: []string{gateway, "acp", "-p", "codex"}, Cache: t.TempDir()})
	conformWith(t, seam.Backend{Name: "door", Provider: provider, PassEnv: []string{"OPENAI_API_KEY"}}, options)
}
