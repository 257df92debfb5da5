package seam

import (
	"context"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/dsh-gateway/dsh-gateway/internal/core/store"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/proc"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/wire"
)

// Every process reads and writes the store for itself. Only what needs a runtime
// is handed over: to a detached owner, or from inside a child to its owner.

const orderMethod = "order"

// An order asks an owner to start a child or to resume one.
type order struct {
	// Token identifies a child to its owner.
	Token string `json:"token,omitempty"`
	// These identify a root to the owner that it started.
	Role      role   `json:"role"`
	Caller    string `json:"caller"`
	Workspace string `json:"workspace"`

	Start   *Request  `json:"start,omitempty"`
	Deliver *delivery `json:"deliver,omitempty"`
}

type orderReply struct {
	Receipt Receipt `json:"receipt"`
	Refusal *Error  `json:"refusal,omitempty"`
}

func (s *Service) ownsChildren() bool { return s.inside == nil && s.options.Detach == nil }

// handOver has another process carry out the order. Leaving early closes the
// connection, which undoes a start that is still under way.
func (c *Caller) handOver(ctx context.Context, o order) (Receipt, error) {
	s := c.service
	o.Role, o.Caller, o.Workspace = c.role, c.id, c.workspace
	dial := s.options.Detach
	if s.inside != nil {
		o.Token, dial = s.inside.Token, s.dialOwner
	}
	stream, err := dial()
	if err != nil {
		return Receipt{}, s.unreachable(fmt.Errorf("reaching the process that is to own the child: %w", err))
	}
	conn := wire.Connect(stream, wire.Handler{})
	defer func() { _ = conn.Close() }()
	var reply orderReply
	err = conn.Call(ctx, orderMethod, o, &reply)
	switch failure, answered := errors.AsType[*wire.Error](err); {
	case answered:
		return Receipt{}, errors.New(failure.Message)
	case err != nil && ctx.Err() == nil:
		return Receipt{}, fmt.Errorf("the process that was to own the child died (%w); list the children to see how far it got", err)
	case reply.Refusal != nil:
		return Receipt{}, reply.Refusal
	}
	return reply.Receipt, err
}

func (s *Service) dialOwner() (io.ReadWriteCloser, error) {
	var activation string
	if err := s.viewChild(s.inside.Child, func(_ *store.Tx, child *store.Child) { activation = child.Activation }); err != nil {
		return nil, err
	}
	return proc.Dial(s.runDir(activation).socket())
}

// unreachable explains, inside a child, a failure to reach the store or the owner.
func (s *Service) unreachable(err error) error {
	if s.inside == nil {
		return err
	}
	return Errorf(CodeUnauthorized, "this gateway was started inside child %s and cannot reach its owner, as in a sandbox. "+
		"Delegate with the subagent tools that you were given; if you have none, you are at the limit of depth and must do the work yourself", s.inside.Child)
}

// Own makes this process the detached owner for the one at the other end of
// stream; see Options.Detach. It returns when that process has hung up and all
// the children here have settled, or when ctx ends.
func (s *Service) Own(ctx context.Context, stream io.ReadWriteCloser) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		serveOrders(stream, func(o order) (*Caller, error) {
			return &Caller{service: s, role: o.Role, id: o.Caller, workspace: o.Workspace}, nil
		})
		s.owned.Wait()
	}()
	select {
	case <-done:
	case <-ctx.Done():
	}
}

// listen takes orders from gateways that are started inside the child.
func (a *activation) listen() (io.Closer, error) {
	_ = os.Remove(a.dir.socket()) // An earlier runtime of this activation left it.
	listener, err := proc.Listen(a.dir.socket())
	if err != nil {
		return nil, err
	}
	identify := func(o order) (*Caller, error) {
		if subtle.ConstantTimeCompare([]byte(o.Token), []byte(a.token)) == 0 {
			return nil, Errorf(CodeUnauthorized, "this gateway is not inside the live child %s; start it from a clean environment", a.child.ID)
		}
		return a.caller(), nil
	}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go serveOrders(conn, identify)
		}
	}()
	return listener, nil
}

// serveOrders returns when the peer has hung up and no order is under way.
func serveOrders(stream io.ReadWriteCloser, identify func(order) (*Caller, error)) {
	var serving sync.Mutex
	conn := wire.Connect(stream, wire.Handler{Request: func(ctx context.Context, method string, params json.RawMessage) (any, error) {
		serving.Lock()
		defer serving.Unlock()
		var o order
		if method != orderMethod || json.Unmarshal(params, &o) != nil || ctx.Err() != nil {
			return nil, wire.ErrUnknownMethod
		}
		receipt, err := o.carryOut(ctx, identify)
		if refusal, ok := errors.AsType[*Error](err); ok {
			return orderReply{Refusal: refusal}, nil
		}
		return orderReply{Receipt: receipt}, err
	}})
	<-conn.Done()
	serving.Lock()
	defer serving.Unlock()
	_ = conn.Close()
}

func (o order) carryOut(ctx context.Context, identify func(order) (*Caller, error)) (Receipt, error) {
	caller, err := identify(o)
	switch {
	case err != nil:
		return Receipt{}, err
	case o.Start != nil:
		return caller.Start(ctx, *o.Start)
	case o.Deliver != nil:
		return caller.deliver(ctx, *o.Deliver)
	}
	return Receipt{}, wire.ErrUnknownMethod
}
