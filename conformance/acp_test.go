package conformance_test

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/acp"
	"github.com/dsh-gateway/dsh-gateway/conformance"
	"github.com/dsh-gateway/dsh-gateway/internal/scratch"
	"github.com/dsh-gateway/dsh-gateway/internal/scratch/scratchtest"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// essentials selects checks for an agent that is too slow to start for all of
// them, with more that are particular to it. The flag "-checks ." runs the whole.
func essentials(more ...string) *regexp.Regexp {
	names := append([]string{"reach", "stream-tools", "gateway-tools", "schema", "failure-cut-stream", "resume-history"}, more...)
	return regexp.MustCompile("^(" + strings.Join(names, "|") + ")$")
}

func TestOpenCode(t *testing.T) {
	run := essentials("model", "effort", "images", "failure-auth", "interrupt", "repository-settings")
	conformPreset(t, "opencode", conformance.Options{OtherModel: scratch.OtherOpenCodeModel, Run: run})
}

func TestCodexACP(t *testing.T) {
	conformPreset(t, "codex-acp", conformance.Options{OtherModel: "gpt-5.5"})
}

func TestClaudeACP(t *testing.T) {
	run := essentials("cancel", "failure-auth", "prompt-verbatim", "repository-settings")
	conformPreset(t, "claude-agent-acp", conformance.Options{OtherModel: "sonnet", Run: run})
}

func TestGemini(t *testing.T) {
	conformPreset(t, "gemini", conformance.Options{OtherModel: "gemini-2.5-pro", Run: essentials("cancel", "repository-settings")})
}

func conformPreset(t *testing.T, preset string, options conformance.Options) {
	t.Helper()
	options.Programs = scratchtest.Programs(t)
	conformWith(t, seam.Backend{Name: preset, Provider: acp.New(acp.Options{Preset: preset, Cache: t.TempDir()})}, options)
}

// TestOwnDoor puts the ACP provider in front of the ACP door, in front of Codex.
func TestOwnDoor(t *testing.T) {
	options := conformance.Options{Programs: scratchtest.Programs(t), OtherModel: "gpt-5.6-luna"}
	gateway := filepath.Join(t.TempDir(), "dsh-gateway")
	if output, err := exec.CommandContext(t.Context(), "go", "build", "-o", gateway, "../cmd/dsh-gateway").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	provider := acp.New(acp.Options{Command: []string{gateway, "acp", "-p", "codex"}, Cache: t.TempDir()})
	conformWith(t, seam.Backend{Name: "door", Provider: provider, PassEnv: []string{"OPENAI_API_KEY"}}, options)
}
