package display

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/seam"
)

// ForkCommand returns the command that carries a child's work over to a fallback, if it
// met a rate limit and one is left untried. It repeats the child's bounds, which a fork
// does not inherit.
func ForkCommand(result seam.Result, request seam.Request) string {
	untried := slices.IndexFunc(request.Fallback, func(provider string) bool {
		return !slices.ContainsFunc(result.Attempts, func(a seam.Attempt) bool { return a.Provider == provider })
	})
	if result.Failure != seam.FailureRateLimit || untried < 0 {
		return ""
	}
	words := []string{"dsh-gateway run -p", request.Fallback[untried], "--fork", result.ID}
	for _, option := range []struct {
		given bool
		text  string
	}{
		{result.Permission != seam.ProviderManaged, "--permission " + string(result.Permission)},
		{request.Network, "--network"},
		{request.ToolFilter.Allow != nil, "--allow-tool=" + strings.Join(request.ToolFilter.Allow, ",")},
		{len(request.ToolFilter.Deny) > 0, "--deny-tool=" + strings.Join(request.ToolFilter.Deny, ",")},
		{request.AutoReview, "--auto-review"},
		{request.NoInstructionFiles, "--no-instructions"},
		{request.Agent != "", ShellWords("--agent", request.Agent)},
		{request.Setup != "", ShellWords("--setup", request.Setup)},
		{request.Verify != "", ShellWords("--verify", request.Verify)},
		{request.VerifyAttempts > 0, fmt.Sprint("--verify-attempts ", request.VerifyAttempts)},
		{len(request.PassEnv) > 0, ShellWords("--pass-env", strings.Join(request.PassEnv, ","))},
		{request.BudgetTokens > 0, fmt.Sprint("--budget-tokens ", request.BudgetTokens)},
	} {
		if option.given {
			words = append(words, option.text)
		}
	}
	for _, dir := range request.AddDirs {
		words = append(words, ShellWords("--add-dir", dir))
	}
	return strings.Join(words, " ") + ` "Continue the task."`
}
