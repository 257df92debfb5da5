package bridge

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/app/config"
	"github.com/dsh-gateway/dsh-gateway/internal/app/display"
	"github.com/dsh-gateway/dsh-gateway/internal/core/inner"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/markdown"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/slash"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// chatCommands is the seam's factory for the commands of a chat. Each is a person's way to
// call one of the tools for models, as the chat's agent and so within its permission.
func (g *Gateway) chatCommands(agent *seam.Caller, reach seam.Reach) (commands []inner.ChatCommand) {
	add := func(command seam.SlashCommand, run func(*toolbox, context.Context, seam.Request, string, func(string)) seam.ToolResult) {
		commands = append(commands, inner.ChatCommand{SlashCommand: command, Run: func(ctx context.Context, chat seam.Request, input string, progress func(string)) seam.ToolResult {
			box := g.childToolbox(agent, reach)
			result := run(box, ctx, chat, input, progress)
			if ctx.Err() != nil {
				for _, id := range box.started {
					_ = agent.Stop(ctx, id) // As ctx has ended, this leaves the order and does not wait.
				}
			}
			result.Text = markdown.Block(result.Text)
			return result
		}})
	}
	if reach.Children {
		add(seam.SlashCommand{Name: "review", Description: "Have another product review the uncommitted work", Hint: "[-p PROVIDER] [--base REF] [what to look at]"}, (*toolbox).reviewCommand)
	}
	if reach.Children && reach.Workflows {
		add(seam.SlashCommand{Name: "workflow", Description: "Run a saved workflow, or list them", Hint: "[NAME [its task, or its args as JSON]]"}, (*toolbox).workflowCommand)
	}
	return commands
}

func (b *toolbox) reviewCommand(ctx context.Context, chat seam.Request, input string, progress func(string)) seam.ToolResult {
	rows, err := b.gateway.rows(b.offer)
	if err != nil {
		return errorResult(err)
	}
	arguments, err := reviewArgumentsOf(input)
	if err != nil {
		return errorResult(err)
	}
	able := reviewers(rows, b.offer)
	other := slices.IndexFunc(able, func(r row) bool { return r.provider.Name != chat.Provider && r.provider.Ready && !r.minor })
	if arguments.Providers == nil && chat.Provider == config.KindCodex && other >= 0 { // The tool's default is Codex.
		arguments.Providers = []string{able[other].provider.Name}
	}
	return callWith(ctx, b.reviewTool(able), arguments, progress)
}

// reviewArgumentsOf reads options up to the first other word, where the focus begins.
func reviewArgumentsOf(input string) (arguments reviewArguments, _ error) {
	for strings.HasPrefix(input, "-") {
		option, rest := slash.Word(input)
		var value string
		switch value, input = slash.Word(rest); {
		case option == "-p" && value != "":
			arguments.Providers = append(arguments.Providers, value)
		case option == "--base" && value != "":
			arguments.Base = value
		default:
			return arguments, invalid("%.80q is no option, or lacks its value; /review takes -p PROVIDER and --base REF", option)
		}
	}
	arguments.Focus = input
	return arguments, nil
}

func (b *toolbox) workflowCommand(ctx context.Context, chat seam.Request, input string, progress func(string)) seam.ToolResult {
	name, task := slash.Word(input)
	if name == "" {
		return b.listWorkflows(ctx, chat.Workspace)
	}
	arguments := workflowArguments{Name: name, Provider: chat.Provider, Permission: chat.Permission, Verify: chat.Verify}
	if strings.HasPrefix(task, "{") && json.Valid([]byte(task)) {
		arguments.Args = json.RawMessage(task)
	} else if task != "" {
		arguments.Args, _ = json.Marshal(task) // A string cannot fail.
	}
	return callWith(ctx, b.workflowTool(), arguments, progress)
}

func (b *toolbox) listWorkflows(ctx context.Context, dir string) seam.ToolResult {
	scripts, err := b.gateway.engine().List(ctx, dir)
	if err != nil {
		return errorResult(err)
	}
	var list strings.Builder
	for _, s := range scripts {
		if s.Problem != "" {
			s.Description = "Cannot be run: " + s.Problem
		}
		fmt.Fprintf(&list, "/workflow %s\n    %s\n", display.Line(s.Name), display.Line(s.Description))
	}
	return seam.ToolResult{Text: list.String()}
}

func callWith(ctx context.Context, tool seam.Tool, arguments any, progress func(string)) seam.ToolResult {
	raw, _ := json.Marshal(arguments) // They hold only strings, and JSON that is valid.
	return tool.Call(ctx, raw, progress)
}
