package runner

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/core/command"
	"github.com/dsh-gateway/dsh-gateway/internal/core/fault"
	"github.com/dsh-gateway/dsh-gateway/internal/core/text"
	"github.com/dsh-gateway/dsh-gateway/internal/core/transcript"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/markdown"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

const defaultChecks = 3

// verified is answer, with each completed one checked by the verify command, if there
// is one. The model hears of a failed check and answers again, up to the limit.
func (r *Runner) verified(t *turn, message driver.Message) (driver.Outcome, *driver.Verification, error) {
	var last *driver.Verification
	limit, done := cmp.Or(t.Request.VerifyAttempts, defaultChecks), 0
	if t.recheck != nil {
		done = t.recheck.Checks
	}
	for {
		outcome, err := r.answer(t, message)
		if err != nil || outcome.StopReason != driver.Completed || t.Request.Verify == "" || t.onlyCommanded() {
			return outcome, last, err
		}
		done++
		shell, err := r.shell(t.ctx, t.Plan, "")
		if err != nil {
			return driver.Failed(driver.FailureVerify, "The check could not run: %v", err), last, nil
		}
		name := fmt.Sprintf("Check %d of at most %d", done, limit)
		t.noteCheck(name+": "+t.Request.Verify, driver.Verification{Attempts: done, ExitCode: -1})
		ended := r.check(t, shell)
		last = t.noteCheck(fmt.Sprintf("%s %v.", name, ended), driver.Verification{Passed: ended.passed(), Attempts: done, ExitCode: ended.status, Output: ended.output})
		switch {
		case ended.passed():
			return outcome, last, nil
		case t.ctx.Err() != nil:
			return driver.Outcome{}, last, context.Cause(t.ctx)
		case done >= limit:
			return driver.Failed(driver.FailureVerify, "%s %v: %q.%s", name, ended, text.OneLine(last.Command), t.whatTheCopyLacks()), last, nil
		}
		message = t.say(fmt.Sprintf("Your work is not done. %s %v. Fix the cause without weakening the check, and answer again in full.\n\nThe command:\n%s\n\nIts output:\n%s",
			name, ended, markdown.Block(last.Command), markdown.Block(ended.output)))
	}
}

// onlyCommanded reports whether the turn is a command that gave the model no work, as /compact is.
func (t *turn) onlyCommanded() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.own != nil || t.commandID != "" && !t.acted
}

// check runs the verify command and closes its shell. Files that it adds to a worktree's
// change could pass for the child's, so a notice names them.
func (r *Runner) check(t *turn, shell *command.Shell) ending {
	defer t.pauseSilence()()
	defer shell.Close()
	if t.Worktree == nil {
		return t.runScript(t.ctx, shell, t.Request.Verify)
	}
	before := r.config.Trees.Survey(t.child)
	ended := t.runScript(t.ctx, shell, t.Request.Verify)
	had := map[string]bool{}
	for _, file := range before {
		had[file.Path] = true
	}
	var added []string
	for _, file := range r.config.Trees.Survey(t.child) {
		if before != nil && !had[file.Path] {
			added = append(added, strconv.Quote(file.Path))
		}
	}
	if added != nil {
		t.emit(driver.Event{Type: driver.EventNotice, From: transcript.FromGateway,
			Text: text.Clip("The check itself wrote files that are now part of the change: "+strings.Join(added, ", "), fault.MaxDiagnostic)})
	}
	return ended
}

// whatTheCopyLacks names a common cause of checks that fail only in a worktree.
func (t *turn) whatTheCopyLacks() string {
	if t.Description.Remote != nil {
		return " The check ran on this machine, which has none of the ignored files that the child made on its own."
	}
	if t.Worktree == nil || t.Worktree.Included != nil || t.Request.Setup != "" {
		return ""
	}
	return " The worktree has no file that git ignores; if the check needs some, name them in .worktreeinclude."
}

// noteCheck stores a step of a check at once, so that a crash can be seen to have cut it.
func (t *turn) noteCheck(says string, check driver.Verification) *driver.Verification {
	check.Command = t.secrets.Replace(t.Request.Verify)
	t.whileRunning(func() {
		t.acted = true
		t.noteLocked(driver.Event{Type: driver.EventNotice, From: transcript.FromGateway, Text: says, Verification: &check})
		t.noteObstaclesLocked(check.Output, !check.Passed, true)
		t.journal.Flush()
	})
	t.observer.flush()
	return &check
}

// repeatAnswer stands in for the runtime in a turn that only has a cut check to finish.
func (t *turn) repeatAnswer(message driver.Message) driver.Outcome {
	t.emit(driver.Event{Type: driver.EventText, ID: message.ID, Text: t.recheck.Answer})
	t.recheck = nil
	return driver.Outcome{StopReason: driver.Completed}
}
