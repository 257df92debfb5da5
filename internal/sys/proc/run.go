package proc

import (
	"context"
	"errors"
	"fmt"
	"io"
)

// Streams are the standard ones of a program. A nil one is the null device.
type Streams struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// Run runs a program under a keeper, and returns its exit status once it and all its
// descendants are gone. If ctx ends first, they are ended. An error means that there
// is no status.
func Run(ctx context.Context, command Command, streams Streams) (status int, err error) {
	var pipes pipeSet
	p, keeper := &Process{}, keeperOf(command)
	keeper.Stdin, keeper.Stdout, keeper.Stderr = streams.Stdin, streams.Stdout, streams.Stderr
	if err := p.start(keeper, &pipes, command); err != nil {
		return -1, err
	}
	defer p.end()
	select {
	case <-ctx.Done():
		return -1, context.Cause(ctx)
	case <-p.exited:
	}
	if _, err := fmt.Sscanf(p.exit, exitStatus, &status); err != nil && p.exit != "" {
		return -1, errors.New(p.exit)
	}
	return status, nil
}
