package seam

import (
	"context"

	"github.com/dsh-gateway/dsh-gateway/internal/store"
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
func (c *Caller) Start(ctx context.Context, request Request) (receipt Receipt, err error) {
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
		if request.Workspace != "" || request.Fork == "" {
			if request.Workspace, err = resolveWorkspace(c.workspace, request.Workspace); err != nil {
				return Receipt{}, err
			}
		}
		return c.handOver(ctx, order{Start: &request})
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
		request.Workspace = child.Workspace
		return c.handOver(ctx, order{Start: &request})
	}
	envelope := &store.Message{Recipient: child.ID, Sender: c.id, Kind: kindMessage}
	deliver := func(tx *store.Tx, child *store.Child) {
		p.seed.plant(tx, child)
		post(tx, envelope, first)
	}
	if _, err := s.activate(ctx, p, child, errand{deliver: deliver}); err != nil {
		return Receipt{}, err
	}
	return Receipt{ID: child.ID, MessageID: envelope.ID}, nil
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
