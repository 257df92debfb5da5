package cli

import (
	"context"
	"errors"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/dsh-gateway/dsh-gateway/bridge"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// requestFlags are the options of a delegation, which doors take as defaults.
type requestFlags struct {
	command  *cobra.Command
	request  seam.Request
	row      string
	schema   string
	images   []string
	maxDepth int
	stdin    bool
}

func (f *requestFlags) addTo(command *cobra.Command) {
	command.Flags().VarP((*oneProvider)(&f.request.Provider), "provider", "p", "use the provider of this `name`, such as codex or claude-code")
	f.addOptionsTo(command)
}

// addOptionsTo is addTo without the provider.
func (f *requestFlags) addOptionsTo(command *cobra.Command) {
	f.command = command
	flags, r := command.Flags(), &f.request
	flags.SortFlags = false // The most used come first.
	flags.StringVar((*string)(&r.Permission), "permission", "", "give the child this `level`: read-only (default), workspace-write or danger-full-access")
	flags.BoolVar(&r.Worktree, "worktree", false, "work in a copy of the git checkout; see diff and apply")
	flags.StringVar(&r.Setup, "setup", "", "prepare the worktree with this shell `command`, before the first turn")
	flags.StringVar(&r.Verify, "verify", "", "check each turn with this shell `command`, and send a failure back to the child")
	flags.IntVar(&r.VerifyAttempts, "verify-attempts", 0, "run that check at most `N` times in a turn (default 3)")
	flags.StringVar(&r.Model, "model", "", "use the model of this `name`, as the provider spells it")
	flags.StringVar(&r.Effort, "effort", "", "reason at this `level`, such as low or high")
	flags.DurationVar(&r.Timeout, "timeout", 0, "end a turn that takes longer than this, such as 10m")
	flags.StringVar(&r.Workspace, "cwd", "", "work in this `directory` (default the current one)")
	flags.StringVar(&r.Label, "label", "", "list the child under this `name`")
	flags.StringVar(&r.Fork, "fork", "", "start from the conversation of this `source`: a child's id, host, claude-code:SESSION or codex:THREAD")
	flags.StringArrayVar(&f.images, "image", nil, "attach an image `file`; may be repeated")
	flags.StringVar(&f.schema, "schema", "", "make the answer match the JSON Schema in this `file`")
	flags.StringVar(&r.Agent, "agent", "", "take the persona, model, effort and tools from the agent file of this `name`")
	flags.StringVar(&r.Persona, "persona", "", "add this `text` to the system prompt")
	flags.BoolVar(&r.NoInstructionFiles, "no-instructions", false, "leave out AGENTS.md and CLAUDE.md")
	flags.StringVar(&f.row, "tool", "", "take the defaults from this `row` under tools in config.yaml")
	flags.BoolVar(&r.Network, "network", false, "under workspace-write, let commands reach the network")
	flags.StringArrayVar(&r.AddDirs, "add-dir", nil, "under workspace-write, let the child write in this `directory` too; may be repeated")
	flags.StringSliceVar(&r.PassEnv, "pass-env", nil, "let the child see these environment `variables`, although they look like credentials")
	flags.StringVar((*string)(&r.Approvals), "approvals", "", "treat a request to go beyond the permission by this `policy`: deny (default) or ask")
	flags.DurationVar(&r.ApprovalTimeout, "approval-timeout", 0, "deny a request that has waited this long (default 10m)")
	flags.StringSliceVar(&r.ToolFilter.Allow, "allow-tool", nil, "leave the child only these `tools`: shell, read, edit, web, or the provider's own names")
	flags.StringSliceVar(&r.ToolFilter.Deny, "deny-tool", nil, "take these `tools` away from the child")
	flags.BoolVar(&r.AutoReview, "auto-review", false, "have a second model vet each tool call that acts")
	flags.IntVar(&f.maxDepth, "max-depth", 0, "allow `N` levels of children, counting this one (default maxDepth in config.yaml, else 1)")
	flags.Int64Var(&r.BudgetTokens, "budget-tokens", 0, "stop the child and all below it once they have spent more than `N` tokens")
	flags.IntVar(&r.MaxOutputTokens, "max-output-tokens", 0, "allow at most `N` tokens in one response of the model")
	flags.StringSliceVar(&r.Fallback, "fallback", nil, "at a rate limit, try these `providers` in turn, unless the child has already acted")
	flags.DurationVar(&r.WaitForQuota, "wait-for-quota", 0, "wait up to this long for a rate limit to lift, such as 5h")
	flags.StringVar(&r.ModelProvider, "model-provider", "", "reach the model at this `endpoint` of the provider's own configuration")
	flags.StringVar(&r.Trace, "trace", "", "append all traffic with the provider to this `file`, with credentials masked")
}

// addSomeTo is addTo for a command that takes only the named options.
func (f *requestFlags) addSomeTo(command *cobra.Command, names ...string) {
	f.addTo(new(cobra.Command))
	for _, name := range names {
		command.Flags().AddFlag(f.command.Flag(name))
	}
}

// addWithPromptTo is addTo for a command that also takes a prompt.
func (f *requestFlags) addWithPromptTo(command *cobra.Command) {
	f.addTo(command)
	f.addKey()
	f.takePrompt(f.requireProvider)
}

func (f *requestFlags) addKey() {
	f.command.Flags().StringVar(&f.request.Key, "key", "", "start nothing if this `key` was used from this directory before, and take that child")
}

func (f *requestFlags) checkKey() error {
	if f.gaveZero("key") {
		return usage("--key is empty, so the start would not be safe to repeat; give a key, or leave it out")
	}
	return nil
}

// takePrompt has the command take a prompt, and check its options with require.
func (f *requestFlags) takePrompt(require func() error) {
	f.command.Flags().BoolVar(&f.stdin, "stdin", false, "append standard input to the prompt")
	f.command.Args = func(_ *cobra.Command, args []string) error {
		err := require()
		if err == nil && len(args) > 1 {
			return errors.New("the prompt is one argument, so put it in quotes")
		}
		return err
	}
}

// defaults returns the request without its row or a prompt.
func (f *requestFlags) defaults() (_ seam.Request, err error) {
	request := f.request
	if f.command.Flags().Changed("max-depth") {
		request.MaxDepth = &f.maxDepth
	}
	request.NoProjectSetup, request.NoProjectVerify, request.NoProjectDirs = f.gaveZero("setup"), f.gaveZero("verify"), slices.Contains(request.AddDirs, "")
	request.AddDirs = slices.DeleteFunc(slices.Clone(request.AddDirs), func(dir string) bool { return dir == "" })
	paths := []*string{&request.Workspace, &request.Trace}
	for i := range request.AddDirs {
		paths = append(paths, &request.AddDirs[i])
	}
	for _, path := range paths {
		if *path != "" {
			if *path, err = environ.Abs(os.Environ(), *path); err != nil {
				return request, err
			}
		}
	}
	if f.command.Flags().Changed("schema") {
		if request.Schema, err = readSchema(f.schema); err != nil {
			return request, err
		}
	}
	request.Images, err = readImages(f.images)
	return request, err
}

// withRow is defaults, completed from the row that --tool names.
func (f *requestFlags) withRow(gateway *bridge.Gateway) (seam.Request, error) {
	request, err := f.defaults()
	if err != nil || f.row == "" {
		return request, err
	}
	if request, err = gateway.FromRow(f.row, request); err == nil {
		_, err = f.restoreZeros(&request)
	}
	return request, err
}

// withPrompt is withRow, made whole.
func (f *requestFlags) withPrompt(ctx context.Context, gateway *bridge.Gateway, mode seam.Mode, args []string) (seam.Request, error) {
	request, err := f.withRow(gateway)
	if err == nil {
		request.Mode = mode
		request.Prompt, err = readText(ctx, args, f.stdin)
	}
	return request, err
}

func (f *requestFlags) requireProvider() error {
	if f.request.Provider == "" && f.row == "" {
		return errors.New("name a provider, as in -p codex or -p claude-code, or a row with --tool")
	}
	return nil
}
