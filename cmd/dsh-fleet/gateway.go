package main

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/creachadair/jrpc2"

	"github.com/dsh-gateway/dsh-gateway/internal/adapter/remote/protocol"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/wire"
)

// A gateway is the dsh-gateway serve of one seat. It ends its child when its input closes,
// as that does if this process is killed.
type gateway struct {
	client  *jrpc2.Client
	visited atomic.Bool
	// closed is closed with the session, and exited when the process is gone.
	closed, exited chan struct{}
	close          func()

	mu      sync.Mutex
	partial map[string][]byte // by request: what has come of it, and then its answer
}

func startGateway(command []string) (*gateway, error) {
	cmd := exec.Command(command[0], command[1:]...) //nolint:noctx // It ends with its input, and must tidy up.
	cmd.Dir, cmd.Env, cmd.Stderr = "/", withoutTemporal(os.Environ()), stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // Ctrl-C is for the worker, which drains.
	input, inputErr := cmd.StdinPipe()
	output, outputErr := cmd.StdoutPipe()
	if err := errors.Join(inputErr, outputErr); err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	g := &gateway{closed: make(chan struct{}), exited: make(chan struct{}), partial: map[string][]byte{}}
	g.close = sync.OnceFunc(func() { close(g.closed) })
	g.client = jrpc2.NewClient(wire.NewLines(wire.Duplex(output, input)), &jrpc2.ClientOptions{OnStop: func(*jrpc2.Client, error) {
		go func() { _ = cmd.Wait(); close(g.exited) }() // It has said why on standard error.
	}})
	return g, nil
}

func (g *gateway) stop() {
	_ = g.client.Close()
	<-g.exited
}

// take adds a part to its request. After the last it returns the first of the answer.
func (g *gateway) take(ctx context.Context, sent part) (part, error) {
	g.visited.Store(true)
	whole, known := g.claim(sent.Request)
	if sent.Fetch && !known || !sent.Fetch && len(whole) != sent.Offset {
		return part{}, errors.New("a part came twice, or out of turn")
	}
	if sent.Fetch {
		return g.give(sent, whole, sent.Offset), nil
	}
	if whole = append(whole, sent.Data...); sent.More {
		g.keep(sent.Request, whole)
		return part{}, nil
	}
	answered, err := g.ask(ctx, whole)
	return g.give(sent, answered, 0), err
}

func (g *gateway) ask(ctx context.Context, encoded []byte) ([]byte, error) {
	var asked request
	if err := json.Unmarshal(encoded, &asked); err != nil {
		return nil, err
	}
	var got answer
	var params any
	if asked.Params != nil {
		params = asked.Params
	}
	err := g.client.CallResult(ctx, asked.Method, params, &got.Result)
	if got.Error, _ = errors.AsType[*jrpc2.Error](err); err != nil && g.client.IsStopped() && (got.Error == nil || got.Error.Code != protocol.CodeRefused) {
		got.Error = jrpc2.Errorf(protocol.CodeLost, "its gateway on the worker has ended")
	} else if err != nil && got.Error == nil {
		return nil, err
	}
	if asked.Method == protocol.MethodClose && err == nil {
		g.close()
	}
	return json.Marshal(got)
}

// give returns a part of an answer, and keeps that while there is more.
func (g *gateway) give(sent part, answered []byte, offset int) part {
	given := sent.partAt(answered, offset)
	if given.More {
		g.keep(sent.Request, answered)
	}
	return given
}

func (g *gateway) claim(request string) (data []byte, known bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	data, known = g.partial[request]
	delete(g.partial, request)
	return data, known
}

func (g *gateway) keep(request string, data []byte) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.partial[request] = data
}
