// Package door serves the dsh SDK protocol, and translates it to seam chats.
//
// Every request is admitted on the read loop, so prompts queue in wire order.
// Each busy session has one goroutine, which runs its turns and is the only
// sender of its notifications.
package door

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/sourcegraph/jsonrpc2"

	"github.com/dsh-gateway/dsh-gateway/internal/core/fault"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/version"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/wire"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// name keeps this door's chats apart from those of others.
const name = "sdk"

// object is a JSON object to send.
type object = map[string]any

// A door is one client's connection.
type door struct {
	ctx      context.Context // Ends when the door closes.
	stop     context.CancelFunc
	service  *seam.Service
	defaults seam.Request
	workers  sync.WaitGroup

	mu       sync.Mutex // Also guards the sessions' fields.
	conn     *wire.Conn
	route    *seam.Request // What new sessions start from; nil before initialize.
	sessions map[string]*session
}

// Serve is sdkrpc.Serve.
func Serve(ctx context.Context, service *seam.Service, stream io.ReadWriteCloser, defaults seam.Request) error {
	d := &door{service: service, defaults: defaults, sessions: map[string]*session{}}
	d.ctx, d.stop = context.WithCancel(ctx)
	d.mu.Lock()
	d.conn = wire.Serve(stream, wire.Handler{Admit: d.admit, Request: answer})
	d.mu.Unlock()

	select {
	case <-d.ctx.Done():
	case <-d.conn.Done():
	}
	d.mu.Lock()
	d.stop() // Under the lock, so that no request is half admitted.
	d.mu.Unlock()
	err := d.conn.Err()
	_ = d.conn.Close() // Nothing more is owed to the client.
	d.closeSessions()
	if errors.Is(err, wire.ErrProtocol) {
		return err
	}
	return nil
}

func (d *door) closeSessions() {
	d.workers.Wait()
	var closing sync.WaitGroup
	for _, s := range d.sessions {
		if s.chat != nil {
			closing.Go(func() { _ = s.chat.Close() }) // It always ends the processes.
		}
	}
	closing.Wait()
}

// A reply finishes an admitted request, off the read loop.
type reply func(context.Context) (any, error)

type replyKey struct{}

func with(result any) reply { return func(context.Context) (any, error) { return result, nil } }

func answer(ctx context.Context, _ string, _ json.RawMessage) (any, error) {
	result, err := ctx.Value(replyKey{}).(reply)(ctx)
	if _, onWire := errors.AsType[*wire.Error](err); err != nil && !onWire {
		err = fault.Of(err)
	}
	return result, err
}

func (d *door) admit(ctx context.Context, method string, params json.RawMessage) context.Context {
	d.mu.Lock()
	defer d.mu.Unlock()
	finish, err := d.dispatch(method, params)
	if err != nil {
		finish = func(context.Context) (any, error) { return nil, err }
	}
	return context.WithValue(ctx, replyKey{}, finish)
}

// dispatch and the methods that it calls run with d.mu held.
func (d *door) dispatch(method string, params json.RawMessage) (reply, error) {
	if d.ctx.Err() != nil {
		return nil, errors.New("the gateway is shutting down")
	}
	switch method {
	case "initialize":
		return decoded(params, d.initialize)
	case "session/prompt":
		return decoded(params, d.prompt)
	case "session/wait":
		return decoded(params, d.wait)
	case "session/working-directory/get":
		return decoded(params, d.getDirectory)
	case "session/working-directory/set":
		return decoded(params, d.setDirectory)
	case "shutdown":
		return d.shutdown, nil
	}
	return nil, wire.ErrUnknownMethod
}

func decoded[P any](raw json.RawMessage, handle func(P) (reply, error)) (reply, error) {
	var params P
	if err := json.Unmarshal(raw, &params); err != nil {
		if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
			return nil, invalid("the parameter %s cannot be a JSON %s", wrong.Field, wrong.Value)
		}
		return nil, invalid("the parameters must be a JSON object, with any image data in base64")
	}
	return handle(params)
}

func invalid(format string, args ...any) error {
	return &wire.Error{Code: jsonrpc2.CodeInvalidParams, Message: fmt.Sprintf(format, args...)}
}

func (d *door) initialize(params initializeParams) (reply, error) {
	providers, err := d.service.Providers()
	if err != nil {
		return nil, err
	}
	route, err := params.over(d.defaults, providers)
	if err != nil {
		return nil, err
	}
	d.route = &route
	return with(object{"serverInfo": object{"name": version.Name, "version": version.String()}}), nil
}

// shutdown answers first, since dsh waits only a second for that.
func (d *door) shutdown(ctx context.Context) (any, error) {
	wire.AfterReply(ctx, d.stop)
	return object{}, nil
}

func (d *door) notify(method string, params object) {
	if d.ctx.Err() == nil {
		_ = d.conn.Notify(d.ctx, method, params) // A failure ends the connection, and so the door.
	}
}
