package seam

import (
	"context"

	"github.com/dsh-gateway/dsh-gateway/internal/core/task"
)

// Start returns a child whose runtime has accepted its first turn, or leaves
// nothing behind. ctx bounds the start, not the child.
func (c *Caller) Start(ctx context.Context, request Request) (Receipt, error) {
	return c.service.owner.Start(ctx, c.who, request)
}

// StartAll starts all of the children or none. No model is called until every
// runtime is up or, if another process is to own them, every request is admitted.
// A child whose sibling fails after that is stopped.
func (c *Caller) StartAll(ctx context.Context, requests []Request) ([]Receipt, error) {
	return c.service.owner.StartAll(ctx, c.who, requests)
}

// Run starts a child and returns its result once it has settled. If ctx ends
// first, the child is stopped and the result says so. An error means that the
// child was refused, or that the store failed; a failed turn is a Result.
//
// A child that is found by its Key is only waited for, and is not stopped when ctx ends.
func (c *Caller) Run(ctx context.Context, request Request) (Result, error) {
	return c.service.owner.Run(ctx, c.who, request)
}

// Send gives a continuable child a message, and returns once that is on disk. A
// settled child is resumed first; if it cannot be, the message is not accepted.
// Messages that an interrupt or a crash held back are delivered before this one.
//
// An agent may send to those of its own children that it could start now. A
// continuable child may also report to [Parent], who is not woken for it.
func (c *Caller) Send(ctx context.Context, id string, message Message, options SendOptions) (Receipt, error) {
	return c.service.owner.Send(ctx, c.who, id, message, options)
}

// Resume delivers the messages that wait for a child. With none it does nothing.
func (c *Caller) Resume(ctx context.Context, id string) error {
	_, err := c.service.owner.Deliver(ctx, c.who, task.Delivery{Child: id})
	return err
}

// Wait returns when the children have settled, or sooner if a message comes for
// the caller. A result can be waited for any number of times. If ctx ends, no
// mail is taken.
func (c *Caller) Wait(ctx context.Context, ids []string, options WaitOptions) (Waited, error) {
	return c.view().Wait(ctx, ids, options, c.service.inside == "")
}

// Answer waits for the result of the work that one message caused. That is the
// child's last result before it settles or turns to a later message, so unlike
// Wait it never gives one sender another's answer. If an interrupt or a crash
// holds the message back, it is the result that says so.
func (c *Caller) Answer(ctx context.Context, receipt Receipt) (Result, error) {
	return c.view().Answer(ctx, receipt)
}

// Interrupt ends the child's running turn, and returns when it has ended. The
// child and its descendants stay. Messages accepted so far wait for the next
// send. It does nothing to a settled child.
func (c *Caller) Interrupt(ctx context.Context, id string) error {
	return c.view().Interrupt(ctx, id)
}

// Stop ends the child and everything below it, children first, and returns when
// their processes are gone. A continuable child can still be resumed afterwards.
func (c *Caller) Stop(ctx context.Context, id string) error {
	return c.view().Stop(ctx, id)
}

// Diff returns the change that a child in a worktree has made so far.
func (c *Caller) Diff(ctx context.Context, id string) (Changes, error) {
	return c.service.desk.Trees.Diff(ctx, c.view(), id)
}

// DiffStat is Diff with counts of lines in place of the patch.
func (c *Caller) DiffStat(ctx context.Context, id string) (Changes, error) {
	return c.service.desk.Trees.DiffStat(ctx, c.view(), id)
}

// Apply brings a settled child's change into the checkout that its worktree was
// made from, merged with what has changed there since, and leaves the index
// alone. It changes every file or none: a collision is refused with CodeConflict.
// A later Apply brings only what the child has done since, and the files whose change
// has been taken back. If the process dies midway, the next Open or Apply undoes it.
//
// An agent may change only files in the directory that the child was asked to
// work in, and a child only those that its own permission covers.
func (c *Caller) Apply(ctx context.Context, id string) (Applied, error) {
	return c.ApplyWith(ctx, id, ApplyOptions{})
}

// ApplyWith is Apply as a trial, for some of the files, or onto a new branch. Prune
// spares a worktree for as long as any of its change has not been brought in.
func (c *Caller) ApplyWith(ctx context.Context, id string, options ApplyOptions) (Applied, error) {
	return c.service.desk.Trees.Apply(ctx, c.view(), id, options)
}
