package bridge

import (
	"context"
	"fmt"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/dsh-gateway/dsh-gateway/seam"
)

// prompts appear as slash commands, in a host that has them.
var prompts = []struct {
	name, description, argument, text string
	// needs reports whether the tools that it names are there.
	needs func(tools []seam.Tool) bool
}{
	{
		name: "review", description: "Have the other product review your work", argument: "focus",
		text: "Call the gateway's review tool on the work in this repository. If nothing is uncommitted, give the default branch as base. " +
			"Check each finding against the code, and tell me which are real. Change nothing until I say so.",
		needs: func(tools []seam.Tool) bool { return hasTool(tools, "review") },
	},
	{
		name: "compare", description: "Give one task to Codex and Claude Code, and compare their work", argument: "task",
		text: "Give the same task to the gateway's subagent_codex and subagent_claude_code, each with run_in_background. If it changes files, also give " +
			"worktree, the permission workspace-write, cwd, and the project's tests as verify. Wait for both with the gateway's wait_agent, read their " +
			"changes with read_changes, and tell me which is better and why. Apply nothing until I choose.",
		needs: func(tools []seam.Tool) bool {
			return hasTool(tools, "subagent_codex") && hasTool(tools, "subagent_claude_code")
		},
	},
	{
		name: "hand-over", description: "Have the other product carry on from this conversation", argument: "task",
		text: `Have the other product carry on from here: call its delegation tool on the gateway with fork "host", and a prompt that says what is left to do. ` +
			"If it is to change files, give it the permission workspace-write and cwd. Tell me what it answers, and how much was handed to which vendor.",
		needs: func([]seam.Tool) bool { return true },
	},
}

func addPrompts(server *mcp.Server, tools []seam.Tool) {
	for _, p := range prompts {
		if !p.needs(tools) {
			server.RemovePrompts(p.name)
			continue
		}
		prompt := &mcp.Prompt{Name: p.name, Description: p.description, Arguments: []*mcp.PromptArgument{{Name: p.argument}}}
		server.AddPrompt(prompt, func(_ context.Context, request *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
			text := p.text
			// Claude Code passes only the first word, but shows its model the whole command.
			if words := strings.TrimSpace(request.Params.Arguments[p.argument]); words != "" {
				text += fmt.Sprintf("\n\nThe %s is all that I typed after the command. It begins: %s", p.argument, words)
			}
			return &mcp.GetPromptResult{Messages: []*mcp.PromptMessage{{Role: "user", Content: &mcp.TextContent{Text: text}}}}, nil
		})
	}
}
