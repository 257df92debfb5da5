package cli

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/dsh-gateway/dsh-gateway/internal/app/display"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

func (a *app) show() *cobra.Command {
	return &cobra.Command{
		Use:   "show ID",
		Short: "Describe one child, with its latest answer",
		Long: `Describe one child: its provider, permission, directory and state, how its last turn went, and
its latest answer. For every step that it took, use logs.`,
		Example: "  dsh-gateway show 3f2a",
		Args:    asInUsage,
		RunE: a.asPerson(owned, func(_ context.Context, me *seam.Caller, args []string) error {
			detail, err := me.Get(args[0])
			if err != nil {
				return err
			}
			return a.report(detail, func() error {
				if err := display.Table(stdout, fieldsOf(detail)); err != nil || detail.Result == nil || detail.Result.Output == "" {
					return err
				}
				return printText("\n" + display.Safe(detail.Result.Output))
			})
		}),
	}
}

// fieldsOf leaves out what is empty.
func fieldsOf(child seam.Detail) (rows [][]string) {
	add := func(name, value string) {
		if value != "" && value != "0" {
			rows = append(rows, []string{name, display.Safe(strings.NewReplacer("\n", " ", "\t", " ").Replace(value))})
		}
	}
	request, conversation := child.Request, cmp.Or(child.Conversation, &seam.Conversation{})
	add("id", child.ID)
	add("label", child.Label)
	add("key", child.Key)
	add("problem", child.Diagnostic)
	add("provider", child.Provider)
	add("model", strings.TrimSpace(cmp.Or(conversation.Model, request.Model)+" "+cmp.Or(conversation.Effort, request.Effort)))
	add("mode", string(child.Mode))
	add("parent", child.Parent)
	add("machine", child.Machine)
	add("started in", child.HostConversation)
	add("forked from", request.Fork)
	add("depth", fmt.Sprintf("%d of at most %d", child.Depth, child.MaxDepth))
	add("cwd", child.Workspace)
	if tree := child.Worktree; tree != nil {
		add("worktree of", tree.Checkout)
		add("base", display.Base(*tree))
		if tree.Included != nil {
			add("included", display.Included(*tree.Included))
		}
	}
	add("permission", string(child.Permission))
	add("allowed tools", strings.Join(request.ToolFilter.Allow, ", "))
	add("denied tools", strings.Join(request.ToolFilter.Deny, ", "))
	add("also writes in", strings.Join(request.AddDirs, ", "))
	add("passed variables", strings.Join(request.PassEnv, ", "))
	add("MCP servers", strings.Join(request.MCPServers, ", "))
	add("setup", request.Setup)
	add("verify", request.Verify)
	add("agent", request.Agent)
	add("persona", request.Persona)
	add("created", child.Created.Local().Format(time.DateTime))
	add("state", display.State(child.Child))
	add("doing", child.Activity)
	for _, question := range child.Pending {
		add("request "+question.ID, question.Tool+" "+question.Action)
	}
	if child.Archived {
		add("archived", "yes")
	}
	if child.Shared {
		add("shared", "with hosts")
	}
	add("waiting messages", strconv.Itoa(child.WaitingMessages))
	if result := child.Result; result != nil {
		add("last turn", display.Summary(*result))
		add("diagnostic", result.Diagnostic)
		if result.Worktree != nil {
			add("files changed", strconv.Itoa(len(result.Worktree.Files)))
		}
		for _, step := range result.Failures {
			add("failed", strings.TrimSpace(step.Child+" "+step.Label)+": "+step.Diagnostic)
		}
		for _, denial := range result.Denials {
			add("denied", denial.Tool+" "+denial.Action)
		}
		for _, obstacle := range result.Obstacles {
			add("obstacle", display.Obstacle(obstacle))
		}
	}
	if conversation.Reopen != nil {
		add("reopen with", "cd "+display.ShellWords(child.Workspace)+" && "+display.ShellWords(conversation.Reopen...))
	}
	return rows
}
