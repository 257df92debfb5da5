package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/dsh-gateway/dsh-gateway/internal/core/task"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/proc"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/sandbox"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// spec says how to open a runtime, whose processes are to be kept in opened.
func (r *Runner) spec(opened *runtime) (driver.Spec, error) {
	s, journal, request := r.setup, r.config.Journal, r.setup.Request
	spec := driver.Spec{
		Persist: s.Persists(), Root: s.isChat(), MCPServers: s.MCPServers, UserServers: request.MCPServers,
		Workspace: r.child.Workspace, CallerDirs: s.Governors(), Env: s.env, Hidden: s.logins,
		StateDir:     r.config.Trees.Home.State(r.child.ID),
		Instructions: s.instructions(), Persona: request.Persona, NoInstructionFiles: request.NoInstructionFiles,
		Permission: s.Permission, Network: request.Network && s.Permission != driver.ReadOnly, AddDirs: s.addDirs, Cache: s.cache,
		Filter: s.Filter, Tools: r.tools(), Schema: r.form.written,
		Model: request.Model, ModelProvider: request.ModelProvider, Effort: request.Effort, MaxOutputTokens: request.MaxOutputTokens,
		AutoReview: request.AutoReview, Orders: journal.Orders, Launch: r.launcher(opened),
		Progress: func(note string) { r.config.Trees.Say("%s", note) },
		Approve:  func(ctx context.Context, approval driver.Approval) bool { return r.turn.Load().approve(ctx, approval) },
	}
	if seed := s.Seed; seed != nil {
		spec.Fork, spec.History = seed.Checkpoint, seed.History()
	}
	err := sandbox.Prepare(spec)
	if err != nil {
		return spec, err
	}
	if s.Description.Remote != nil {
		if spec.Terms, err = r.terms(); err != nil {
			return spec, err
		}
	}
	if spec.Origin, err = r.config.Trees.Original(spec.Workspace); err != nil {
		return spec, err
	}
	if spec.Scratch, err = os.MkdirTemp(journal.Files().Scratch(), ""); err != nil || r.fresh {
		return spec, err
	}
	return r.resuming(spec)
}

func (r *Runner) resuming(spec driver.Spec) (_ driver.Spec, err error) {
	var hadTurn bool
	if spec.Resume, hadTurn, err = r.config.Journal.Conversation(); err != nil {
		return spec, err
	}
	if r.setup.InProcess {
		past, err := r.config.Journal.Past()
		if err != nil {
			return spec, err
		}
		spec.History = past.Remembered()
	}
	switch {
	case spec.Root && spec.Resume == nil && (spec.Persist || !hadTurn): // It has nothing to lose.
		return spec, nil
	case spec.Resume == nil || !spec.Persist:
		return spec, errors.New("its runtime saved no conversation; start a new one")
	}
	spec.Model, spec.Effort = cmp.Or(spec.Resume.Model, spec.Model), cmp.Or(spec.Resume.Effort, spec.Effort)
	return spec, nil
}

func (s *setup) isChat() bool { return s.Request.Mode == task.ChatMode }

// launcher returns Spec.Launch.
func (r *Runner) launcher(opened *runtime) func([]string, ...string) (io.ReadWriteCloser, error) {
	env := r.setup.env
	command := proc.Command{Dir: r.child.Workspace, Env: env, Lease: r.config.Journal.Lease(), Mark: r.setup.mark()}
	if r.setup.Description.Remote != nil { // Its link has no sandbox, and must find no file of the child's.
		command.Dir = r.config.Journal.Files().Scratch()
	}
	if r.setup.InProcess {
		command.Env = environ.Policy{Pass: []string{"*"}, Drop: r.setup.logins}.Apply(env)
	}
	// From the first launch on, a gateway could be started inside the child. Without
	// the socket such a gateway refuses, which is no reason to fail the child.
	listen := sync.OnceFunc(func() { _ = opened.keep(r.config.Listen) })
	return func(argv []string, env ...string) (io.ReadWriteCloser, error) {
		listen()
		return opened.launch(command, argv, env)
	}
}

// tools binds each call of the gateway's tools to its turn.
func (r *Runner) tools() []driver.Tool {
	tools := slices.Clone(r.config.Tools(r.setup.Plan))
	for i, tool := range tools {
		tools[i].Call = func(ctx context.Context, arguments json.RawMessage, progress func(string)) driver.ToolResult {
			result := driver.ToolResult{Text: "The turn has ended.", IsError: true}
			r.turn.Load().block(ctx, func(ctx context.Context) { result = tool.Call(ctx, arguments, progress) })
			return result
		}
	}
	return tools
}

// instructions returns the persona, and what the child is told of its place.
// A far gateway says for itself what it knows of that.
func (s *setup) instructions() string {
	d, local := s.Descriptor, s.Description.Remote == nil
	if d.Request.Mode == task.ChatMode {
		if len(s.Dirs) == 0 {
			return d.Request.Persona
		}
		return strings.TrimSpace(fmt.Sprintf("%s\n\nThe user's project also has these directories, where the same permission holds: %q.", d.Request.Persona, s.Dirs))
	}
	var told strings.Builder
	if d.Request.Persona != "" {
		told.WriteString(d.Request.Persona + "\n\n")
	}
	if local {
		told.WriteString("This task was delegated to you. Your last message is all that comes back, so make it complete on its own. ")
	}
	if d.Scripted {
		told.WriteString("A script wrote the task, not the user, and takes that message as a value: give what is asked for, and no greeting. ")
	}
	if d.Request.Fork != "" {
		told.WriteString("The earlier turns were another agent's: its role, permission and sub-agents are not yours. ")
	}
	if !local {
		told.WriteString("You work in a copy of the user's checkout, on another machine. Any edits are collected from there, so do not commit them. ")
	} else if d.Worktree != nil {
		ignored := "without the files that git ignores"
		if d.Worktree.Included != nil {
			ignored = "with only some of the files that git ignores"
		}
		fmt.Fprintf(&told, "You work in %q, a copy of %q %s: take any path that you are given to mean the copy. "+
			"Your edits are collected from there, so do not commit them. ", d.Worktree.Path, d.Worktree.Checkout, ignored)
	}
	if local && d.Permission != driver.ProviderManaged {
		fmt.Fprintf(&told, "Your permission is %s. ", d.Permission)
	}
	for _, dir := range d.Request.AddDirs {
		fmt.Fprintf(&told, "You may also write in %q. ", dir)
	}
	if d.Request.Verify != "" {
		fmt.Fprintf(&told, "When you have answered, your work is checked with this command, which must pass: %q. ", d.Request.Verify)
	}
	if !local && d.Request.Verify != "" {
		told.WriteString("It runs on the user's machine, which gets only the files that git does not ignore. ")
	}
	if !local {
		return strings.TrimSpace(told.String())
	}
	if d.Request.Approvals == task.AskPerson {
		told.WriteString("To go beyond your scope, request approval, and a person will decide: ")
	} else {
		told.WriteString("Your scope is fixed and you cannot widen it: ")
	}
	told.WriteString("if an action is denied, say so in your answer instead of retrying or working around it.")
	return told.String()
}
