package seam

import (
	"context"
	"iter"
	"time"
)

// List returns children in the order of their creation. It wakes none of them.
func (c *Caller) List(scope Scope) ([]Child, error) {
	return c.view().List(scope)
}

// Search is List for the children that the filter selects, whether or not it selects
// their parents. With Filter.Text, each has its Match.
func (c *Caller) Search(ctx context.Context, scope Scope, filter Filter) ([]Child, error) {
	return c.view().Search(ctx, scope, filter)
}

// Get describes one child.
func (c *Caller) Get(id string) (Detail, error) {
	return c.view().Get(id)
}

// Watch yields every child of every workspace, and then what changes, until ctx
// ends. Changes that come while the reader is busy are merged, and delay no
// child. Only a person may watch.
func (c *Caller) Watch(ctx context.Context) iter.Seq2[Update, error] {
	return c.view().Watch(ctx)
}

// Follow describes the child at once, and again whenever it, its mailbox or its
// transcript may have changed, until ctx ends. It goes on while the child is
// settled. As with Watch, changes that come while the reader is busy are merged.
func (c *Caller) Follow(ctx context.Context, id string) iter.Seq2[Detail, error] {
	return c.view().Follow(ctx, id)
}

// Events yields the child's transcript from after the given Seq. With follow it
// goes on until the child has settled or ctx ends. However slowly it is read, it
// delays no child.
func (c *Caller) Events(ctx context.Context, id string, after int64, follow bool) iter.Seq2[Event, error] {
	return c.view().Events(ctx, id, after, follow)
}

// EventsBefore returns the last events, up to limit, that precede the given Seq,
// or with zero the end of the transcript. They are in order.
func (c *Caller) EventsBefore(id string, before int64, limit int) ([]Event, error) {
	return c.view().EventsBefore(id, before, limit)
}

// Spans says when the child and its descendants were live.
func (c *Caller) Spans(id string) ([]Span, error) {
	return c.view().Spans(id)
}

// Mailbox returns the messages that wait for the child, oldest first.
func (c *Caller) Mailbox(id string) ([]WaitingMessage, error) {
	return c.view().Mailbox(id)
}

// Message returns a message to the child, taken or not, with its images' data.
func (c *Caller) Message(id, messageID string) (Message, error) {
	return c.view().Message(id, messageID)
}

// Spending totals the usage of the children in scope, from since on. Cost counts
// only where a runtime states it. For a person, ScopeWorkspace, ScopeBelow and ScopeAll
// count deleted trees too, whose times are known to a quarter of an hour.
func (c *Caller) Spending(scope Scope, since time.Time) (Spending, error) {
	return c.view().Spending(scope, since)
}
