package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/app/display"
	"github.com/dsh-gateway/dsh-gateway/internal/app/workflow"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// attend prints a run's id, or follows it and prints its result, or for a map those of its items.
func (a *app) attend(ctx context.Context, me *seam.Caller, run workflow.Run, detach bool) error {
	if detach {
		return a.report(map[string]string{"id": run.ID}, func() error { return printText(run.ID) })
	}
	surviveBrokenPipes() // To stop a map if its reader leaves.
	lines := &itemLines{me: me, job: run.Job, items: run.Job.Items(), ended: map[int]seam.Step{}}
	result, err := a.watchRun(ctx, me, run, lines.add)
	if err != nil {
		return err
	}
	child, err := me.Get(run.ID)
	if err != nil {
		return err
	}
	if lines.items == nil {
		return cmp.Or(a.printResult(result, child.Request), exitFor(result))
	}
	a.noteResult(result, child.Request)
	return cmp.Or(lines.finish(), exitFor(result))
}

// watchRun shows a run until it has settled, and hands each of its events to each. Ctrl-C, or
// an error of each, stops the run. Any other signal leaves it running, as its shell or its host may be going.
func (a *app) watchRun(signalled context.Context, me *seam.Caller, run workflow.Run, each func(seam.Event) error) (seam.Result, error) {
	ctx, leave := context.WithCancel(context.WithoutCancel(signalled))
	defer leave()
	stop := func() {
		if me.Stop(ctx, run.ID) != nil {
			leave()
		}
	}
	defer context.AfterFunc(signalled, func() {
		if isInterrupt(signalled) {
			stop()
		} else {
			leave()
		}
	})()

	a.notef("%s: running %s", run.ID, cmp.Or(run.Job.Path, run.Job.Script.Name))
	board, questions := display.NewBoard(a.progress()), &questioner{me: me, quiet: a.quiet}
	var failed error
	for event, err := range me.Events(ctx, run.ID, run.After, true) {
		if err != nil {
			failed = err
			break
		}
		board.Add(event)
		questions.add(event)
		if failed == nil {
			if failed = each(event); failed != nil {
				go stop()
			}
		}
	}
	board.Close()
	if errors.Is(failed, context.Canceled) && ctx.Err() != nil {
		warnf("%s goes on; dsh-gateway workflow resume %[1]s follows it, and dsh-gateway stop %[1]s ends it", run.ID)
		return seam.Result{}, exitAborted
	}
	for failed == nil {
		var waited seam.Waited
		if waited, failed = me.Wait(ctx, []string{run.ID}, seam.WaitOptions{}); len(waited.Results) > 0 {
			return waited.Results[0], nil
		}
	}
	return seam.Result{}, failed
}

// isInterrupt tells Ctrl-C from the other signals that end the context of main.
func isInterrupt(signalled context.Context) bool {
	return strings.HasPrefix(context.Cause(signalled).Error(), os.Interrupt.String())
}
