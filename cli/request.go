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
	command.Flags().VarP((*oneProvider)(&f.request.Provider), "provider", "p", "the `provider` to delegate to, such as codex or claude-code")
	f.addOptionsTo(command)
}

// addOptionsTo is addTo without the provider.
func (f *requestFlags) addOptionsTo(command *cobra.Command) {
	f.command = command
	flags, r := command.Flags(), &f.request
	flags.SortFlags = false
	flags.StringVar(&f.row, "tool", "", "start from this tool `row` of the configuration")
	flags.StringVar(&r.Workspace, "cwd", "", "the `directory` to work in (default the current one)")
	flags.BoolVar(&r.Worktree, "worktree", false, "work in a copy of the git checkout; see diff and apply")
	flags.StringVar(&r.Setup, "setup", "", "a shell `command` that prepares the worktree before the first turn")
	flags.StringVar(&r.Verify, "verify", "", "a shell `command` that checks each completed turn; a failure goes back to the child")
	flags.IntVar(&r.VerifyAttempts, "verify-attempts", 0, "the most `checks` in one turn (default 3)")
	flags.StringVar(&r.Fork, "fork", "", "start with the turns of this `source`: a child's id, host, claude-code:SESSION or codex:THREAD")
	flags.StringVar(&r.Label, "label", "", "a `name` for the child in listings")
	flags.StringVar((*string)(&r.Permission), "permission", "", "`level`: read-only (default), workspace-write or danger-full-access")
	flags.BoolVar(&r.Network, "network", false, "let commands reach the network under workspace-write")
	flags.StringArrayVar(&r.AddDirs, "add-dir", nil, "another `directory` to write in under workspace-write; may be repeated")
	flags.StringSliceVar(&r.PassEnv, "pass-env", nil, "let these `variables` through although they look like credentials")
	flags.StringVar((*string)(&r.Approvals), "approvals", "", "`policy` for requests to go beyond the permission: deny (default), or ask you")
	flags.DurationVar(&r.ApprovalTimeout, "approval-timeout", 0, "deny a request that has waited this long (default 10m)")
	flags.StringSliceVar(&r.ToolFilter.Allow, "allow-tool", nil, "leave only these `tools`: shell, read, edit, web, or native names")
	flags.StringSliceVar(&r.ToolFilter.Deny, "deny-tool", nil, "take away these `tools`")
	flags.BoolVar(&r.AutoReview, "auto-review", false, "have a second model vet each call that acts")
	flags.IntVar(&f.maxDepth, "max-depth", 0, "how deep delegation may go, counting this child as 1 (default maxDepth)")
	flags.StringVar(&r.Agent, "agent", "", "take the persona, model, effort and tools from the agent file with this `name`")
	flags.StringVar(&r.Persona, "persona", "", "`text` to add to the system prompt")
	flags.BoolVar(&r.NoInstructionFiles, "no-instructions", false, "leave out AGENTS.md and CLAUDE.md")
	flags.StringVar(&f.schema, "schema", "", "a JSON Schema `file` that the answer must match")
	flags.StringArrayVar(&f.images, "image", nil, "attach an image `file`; may be repeated")
	flags.StringVar(&r.Model, "model", "", "the `model`, by its runtime's name for it")
	flags.StringVar(&r.ModelProvider, "model-provider", "", "which `endpoint` of the runtime's configuration to use")
	flags.StringVar(&r.Effort, "effort", "", "reasoning effort, a `level` such as low or high")
	flags.IntVar(&r.MaxOutputTokens, "max-output-tokens", 0, "the most tokens in one model response")
	flags.StringSliceVar(&r.Fallback, "fallback", nil, "`providers` to try in turn at a rate limit or quota, unless the child has already acted")
	flags.DurationVar(&r.WaitForQuota, "wait-for-quota", 0, "wait up to this long for a rate limit to lift, and then go on, such as 5h")
	flags.Int64Var(&r.BudgetTokens, "budget-tokens", 0, "stop the child and its descendants once they have spent more `tokens` than this")
	flags.StringVar(&r.Trace, "trace", "", "append the runtime's traffic to this `file`, with credentials masked")
	flags.DurationVar(&r.Timeout, "timeout", 0, "end a turn that takes longer, such as 10m")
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
	f.command.Flags().StringVar(&f.request.Key, "key", "", "make the start safe to repeat: a `key` that was used before from this directory gives that child")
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
		if len(args) > 1 {
			return errors.New("the prompt is one argument, so put it in quotes")
		}
		return require()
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
