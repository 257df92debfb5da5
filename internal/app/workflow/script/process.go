package script

import (
	"context"
	"fmt"

	"github.com/creachadair/jrpc2"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/proc"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/wire"
)

// The methods of the process.
const (
	methodInspect = "inspect"
	methodStart   = "start"
	methodReply   = "reply"
)

type inspection struct {
	Meta  Meta   `json:"meta"`
	Fault *Fault `json:"fault,omitempty"`
}

// A Process inspects any number of scripts, and runs one. It takes one call at a time.
type Process struct {
	client *jrpc2.Client
}

// Launch starts a process. The caller must Close it.
func Launch() (*Process, error) {
	helper, err := proc.StartHelper(processName)
	if err != nil {
		return nil, fmt.Errorf("starting the script's process: %w", err)
	}
	return &Process{jrpc2.NewClient(wire.NewLines(helper), nil)}, nil
}

// Close returns when the process is gone.
func (p *Process) Close() {
	_ = p.client.Close() // It was killed, whatever it was doing.
}

// Inspect compiles a script, and runs none of it. What is wrong with it is a *Fault.
func (p *Process) Inspect(ctx context.Context, source Source) (Meta, error) {
	var found inspection
	if err := p.client.CallResult(ctx, methodInspect, source, &found); err != nil {
		return Meta{}, lost(ctx, err)
	}
	if found.Fault != nil {
		return Meta{}, found.Fault
	}
	return found.Meta, nil
}

// Start runs a script until it waits.
func (p *Process) Start(ctx context.Context, setup Setup) (Progress, error) {
	return p.advance(ctx, methodStart, setup)
}

// Reply ends one of the script's calls, and runs it until it waits again.
func (p *Process) Reply(ctx context.Context, reply Reply) (Progress, error) {
	return p.advance(ctx, methodReply, reply)
}

func (p *Process) advance(ctx context.Context, method string, params any) (progress Progress, _ error) {
	if err := p.client.CallResult(ctx, method, params, &progress); err != nil {
		return Progress{}, lost(ctx, err)
	}
	return progress, nil
}

func lost(ctx context.Context, cause error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return fmt.Errorf("the script's process was killed, or ran out of memory (%w)", cause)
}
