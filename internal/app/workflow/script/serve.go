package script

import (
	"context"
	"os"
	"runtime/debug"
	"syscall"

	"github.com/creachadair/jrpc2"
	"github.com/creachadair/jrpc2/handler"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/wire"
)

const processName = "dsh-gateway-script"

// Like the keeper's, this hook makes any program that imports the gateway fit to be the process.
func init() {
	if os.Args[0] == processName {
		serve()
		syscall.Exit(0) // os.Exit would run the hooks of a test binary.
	}
}

// serve returns when the caller has hung up, even if the script is in an endless loop.
func serve() {
	debug.SetMemoryLimit(maxMemory * 3 / 4) // So that garbage does not count against the script.
	m := newMachine()
	methods := handler.Map{
		methodInspect: handler.New(func(ctx context.Context, source Source) inspection {
			var meta Meta
			if fault := m.watch(ctx, func() (err error) { _, meta, err = compile(source); return err }); fault != nil {
				return inspection{Fault: fault}
			}
			return inspection{Meta: meta}
		}),
		methodStart: handler.New(func(ctx context.Context, setup Setup) Progress {
			return m.advance(ctx, func() error { return m.start(setup) })
		}),
		methodReply: handler.New(func(ctx context.Context, reply Reply) Progress {
			return m.advance(ctx, func() error { return m.reply(reply) })
		}),
	}
	stream := wire.NewLines(wire.Duplex(os.Stdin, os.Stdout))
	_ = jrpc2.NewServer(methods, &jrpc2.ServerOptions{Concurrency: 1, DisableBuiltin: true}).Start(stream).Wait() // Nobody is left to tell.
}
