package owner

import (
	"context"
	"io"
	"os"

	"github.com/dsh-gateway/dsh-gateway/internal/core/command"
	"github.com/dsh-gateway/dsh-gateway/internal/core/policy"
	"github.com/dsh-gateway/dsh-gateway/internal/core/task"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/proc"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// A Command is a program to run in a child's workspace.
type Command struct {
	// Args starts with the program, which is looked for on the child's PATH.
	Args []string
	// A nil stream is the null device.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// Exec runs a person's command within the bounds of a child, live or not.
func (o *Owner) Exec(ctx context.Context, caller policy.Caller, id string, c Command) (status int, err error) {
	if err := caller.MustBePerson("run a command in a child's place"); err != nil {
		return -1, err
	}
	if len(c.Args) == 0 {
		return -1, driver.Errorf(driver.CodeInvalidRequest, "the command is empty; name a program")
	}
	child, err := o.config.Ledger.As(caller).LookUp(id)
	if err != nil {
		return -1, err
	}
	admitted, err := o.config.Resume(ctx, child)
	if err != nil {
		return -1, err
	}
	leave, err := o.visit(ctx, child)
	if err != nil {
		return -1, err
	}
	defer leave()
	trees := o.config.Trees
	origin, err := trees.Original(child.Workspace)
	if err != nil {
		return -1, err
	}
	shell, err := command.New(ctx, command.Site{Home: trees.Home, Origin: origin, Env: o.config.Env, Scratch: os.TempDir()}, *admitted.Plan)
	if err != nil {
		return -1, err
	}
	defer shell.Close()
	return shell.Run(ctx, c.Args, proc.Streams{Stdin: c.Stdin, Stdout: c.Stdout, Stderr: c.Stderr})
}

// visit brings back the files of a child's worktree, if it has one, until leave is called.
func (o *Owner) visit(ctx context.Context, child task.Child) (leave func(), err error) {
	trees := o.config.Trees
	leave = func() { trees.Tidy(task.Child{Workspace: child.Workspace}) } // The child itself may be using it.
	return leave, trees.Restore(ctx, child.Workspace)
}
