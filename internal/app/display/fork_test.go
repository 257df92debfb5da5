package display

import (
	"testing"

	"github.com/dsh-gateway/dsh-gateway/seam"
)

func TestTheCommandThatGoesOnKeepsTheChildsBounds(t *testing.T) {
	request := seam.Request{
		Fallback: []string{"tried", "spare"}, NoInstructionFiles: true, BudgetTokens: 500, Verify: "go test ./...", AddDirs: []string{"/my lib"},
		ToolFilter: seam.ToolFilter{Allow: []string{"shell", "read"}, Deny: []string{"grep"}},
	}
	result := seam.Result{ID: "3f2a", Permission: seam.WorkspaceWrite, Attempts: []seam.Attempt{{Provider: "tried"}}}
	if got := ForkCommand(result, request); got != "" {
		t.Errorf("with no rate limit: %s", got)
	}
	result.Failure = seam.FailureRateLimit
	const want = `dsh-gateway run -p spare --fork 3f2a --permission workspace-write --allow-tool=shell,read --deny-tool=grep --no-instructions ` +
		`--verify 'go test ./...' --budget-tokens 500 --add-dir '/my lib' "Continue the task."`
	if got := ForkCommand(result, request); got != want {
		t.Errorf("got %s", got)
	}
}
