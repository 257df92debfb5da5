package seam

import (
	"context"
	"errors"
	"sync"

	"github.com/dsh-gateway/dsh-gateway/internal/core/store"
)

// A Receipt says that a message is on disk.
type Receipt struct {
	// ID is the child's.
	ID        string `json:"id"`
	MessageID string `json:"messageId"`
	// Delivery is "queue" or "steer", as expected when the message was accepted.
	// A start has none.
	Delivery string `json:"delivery,omitempty"`
}

// Start returns a child whose runtime has accepted its first turn, or leaves
// nothing behind. ctx bounds the start, not the child.
func (c *Caller) Start(ctx context.Context, request Request) (Receipt, error) {
	return c.start(ctx, request, func() error { return nil })
}

// StartAll starts all of the children or none. No model is called until every
// runtime is up or, if another process is to own them, every request is admitted.
// A child whose sibling fails after that is stopped.
func (c *Caller) StartAll(ctx context.Context, requests []Request) ([]Receipt, error) {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	receipts := make([]Receipt, len(requests))
	var pending, starting sync.WaitGroup
	pending.Add(len(requests))
	for i, request := range requests {
		starting.Go(func() {
			arrive := sync.OnceFunc(pending.Done)
			defer arrive()
			var err error
			if receipts[i], err = c.start(ctx, request, func() error { arrive(); pending.Wait(); return ctx.Err() }); err != nil {
				fail(err)
			}
		})
	}
	starting.Wait()
	if ctx.Err() == nil {
		return receipts, nil
	}
	err := context.Cause(ctx)
	for _, receipt := range receipts {
		if receipt.ID != "" {
			err = errors.Join(err, c.Stop(context.WithoutCancel(ctx), receipt.ID))
		}
	}
	return nil, err
}

// start calls ready as late as it can before the first turn.
func (c *Caller) start(ctx context.Context, request Request, ready func() error) (Receipt, error) {
	s := c.service
	first, err := Message{Text: request.Prompt, Images: request.Images}.checked()
	if err != nil {
		return Receipt{}, err
	}
	unprobed := false
	for _, provider := range append([]string{request.Provider}, request.Fallback...) {
		description, err := s.Describe(ctx, provider)
		if err != nil {
			return Receipt{}, err
		}
		unprobed = unprobed || description.Unprobed
	}
	if unprobed && s.inside != nil {
		return c.startElsewhere(ctx, request, ready)
	}
	p, child, err := c.admit(request)
	if err != nil {
		return Receipt{}, err
	}
	for _, each := range append([]*plan{p}, p.fallbacks...) {
		if err := s.prepare(ctx, each); err != nil {
			return Receipt{}, err
		}
	}
	if !s.ownsChildren() {
		return c.startElsewhere(ctx, request, ready)
	}
	envelope := &store.Message{Recipient: child.ID, Sender: c.id, Kind: kindMessage}
	deliver := func(tx *store.Tx, child *store.Child) {
		p.seed.plant(tx, child)
		post(tx, envelope, first)
	}
	if _, err := s.activate(ctx, p, child, errand{ready: ready, deliver: deliver}); err != nil {
		return Receipt{}, err
	}
	return Receipt{ID: child.ID, MessageID: envelope.ID}, nil
}

// startElsewhere hands the request to an owner, whose directory is another.
func (c *Caller) startElsewhere(ctx context.Context, request Request, ready func() error) (_ Receipt, err error) {
	if request.Workspace != "" || request.Fork == "" {
		if request.Workspace, err = resolveWorkspace(c.workspace, request.Workspace); err != nil {
			return Receipt{}, err
		}
	}
	if err := ready(); err != nil {
		return Receipt{}, err
	}
	return c.handOver(ctx, order{Start: &request})
}

// prepare gets what a plan needs before its runtime can open.
func (s *Service) prepare(ctx context.Context, p *plan) error {
	// Installed here, where someone sees the progress. From inside a child, whose
	// environment is not the user's, that is left to the owner.
	if s.inside == nil {
		if err := s.install(ctx, p.backend, p.description); err != nil {
			return err
		}
	}
	if !s.ownsChildren() {
		return nil
	}
	return s.takeSeed(p)
}

// Run starts a child and returns its result once it has settled. If ctx ends
// first, the child is stopped and the result says so. An error means that the
// child was refused, or that the store failed; a failed turn is a Result.
func (c *Caller) Run(ctx context.Context, request Request) (Result, error) {
	receipt, err := c.Start(ctx, request)
	if err != nil {
		return Result{}, err
	}
	ids, options := []string{receipt.ID}, WaitOptions{resultsOnly: true}
	waited, err := c.Wait(ctx, ids, options)
	if err != nil && ctx.Err() != nil {
		ctx = context.WithoutCancel(ctx)
		if err = c.Stop(ctx, receipt.ID); err == nil {
			waited, err = c.Wait(ctx, ids, options)
		}
	}
	if err != nil {
		return Result{}, err
	}
	return waited.Results[0], nil
}
