package cli

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/dsh-gateway/dsh-gateway/bridge"
	"github.com/dsh-gateway/dsh-gateway/internal/app/display"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

func (a *app) run() *cobra.Command {
	var flags requestFlags
	var events bool
	command := &cobra.Command{
		Use:   "run -p PROVIDER [PROMPT]",
		Short: "Give a child one task, and print its answer",
		Long: `Give a child one task, wait for it, and print its answer. Progress and the child's id go to
standard error. Without PROMPT, the task is read from standard input. Ctrl-C stops the child.

The child can only read, unless you give it --permission workspace-write. With --worktree it
changes a copy of your checkout, which diff shows and apply brings in. It takes no further
messages; for a child that does, use start.`,
		Example: `  dsh-gateway run -p codex "Where is the retry logic?"
  git diff | dsh-gateway run -p claude-code --stdin "Review this change"
  dsh-gateway run -p codex --worktree --permission workspace-write --verify "go test ./..." "Fix the failing test"`,
		PreRun: func(*cobra.Command, []string) { a.json = a.json || events },
	}
	flags.addWithPromptTo(command)
	command.Flags().BoolVar(&events, "events", false, "print each event as a line of JSON, and then the result")
	command.RunE = a.withGateway(owned, func(ctx context.Context, gateway *bridge.Gateway, args []string) error {
		surviveBrokenPipes() // To stop the child in good order if the reader leaves.
		receipt, err := a.startChild(ctx, gateway, &flags, seam.OneShot, args)
		if err != nil {
			return err
		}
		me := gateway.Person(".")
		if receipt.Reused { // It is another command's to stop, and may have had many turns.
			return a.awaitResult(ctx, me, receipt.ID, events, flags.request.Timeout)
		}
		calm, done := stopAtSignal(ctx, me, receipt.ID)
		defer done()
		child, err := me.Get(receipt.ID)
		if err != nil {
			return err
		}
		a.notef("%s: started %s, %s", child.ID, child.Provider, child.Permission)
		if a.quiet {
			noteStart(receipt)
		}
		if !events {
			return a.follow(calm, me, child)
		}
		return a.awaitResult(calm, me, child.ID, true, 0)
	})
	return command
}

// awaitResult prints the child's result once it has settled, after its events if those were asked for.
func (a *app) awaitResult(ctx context.Context, me *seam.Caller, id string, events bool, timeout time.Duration) error {
	if events {
		following := ctx
		if timeout != 0 {
			var cancel context.CancelFunc
			following, cancel = context.WithTimeout(ctx, timeout)
			defer cancel()
			timeout = time.Nanosecond // It is used up by the time that the events end.
		}
		err := eachEvent(following, me, id, true, func(event seam.Event) error { return printJSON(event) })
		if err != nil && !errors.Is(err, context.DeadlineExceeded) {
			return err
		}
	}
	return a.printResults(ctx, me, []string{id}, false, timeout)
}

// follow shows a one-shot child's progress and its result, which need not wait
// for the runtime to exit. It returns when the child has settled.
func (a *app) follow(ctx context.Context, me *seam.Caller, child seam.Detail) (status error) {
	progress := display.NewProgress(a.progress(), child.Workspace)
	endProgress := sync.OnceFunc(progress.Close)
	defer endProgress()
	settle := func() error { // This also marks the result as read.
		_, err := me.Wait(ctx, []string{child.ID}, seam.WaitOptions{})
		return err
	}
	err := eachEvent(ctx, me, child.ID, true, func(event seam.Event) (err error) {
		if event.Result == nil {
			progress.Add(event)
			return nil
		}
		if child.Worktree != nil { // Whoever reads the result may apply it at once.
			err = settle()
		}
		endProgress()
		status = exitFor(*event.Result)
		return cmp.Or(err, a.printResult(*event.Result, child.Request))
	})
	if err == nil {
		err = settle()
	}
	return cmp.Or(err, status)
}

// stopAtSignal stops the children when ctx ends, and they then end as any other does.
// calm is for following them to that end, so it ends only if one cannot be stopped.
func stopAtSignal(ctx context.Context, me *seam.Caller, ids ...string) (calm context.Context, done func()) {
	calm, giveUp := context.WithCancel(context.WithoutCancel(ctx))
	unhook := context.AfterFunc(ctx, func() {
		for _, id := range ids {
			go func() {
				if me.Stop(calm, id) != nil {
					giveUp()
				}
			}()
		}
	})
	return calm, func() { unhook(); giveUp() }
}
