package seam

import (
	"context"
	"errors"
	"io"
	"os"
	"sync"

	"github.com/dsh-gateway/dsh-gateway/internal/core/store"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/proc"
)

// Options configure a Service. The zero value is usable.
type Options struct {
	// Home holds the store. It defaults to $DSH_GATEWAY_HOME, else ~/.dsh-gateway.
	Home string
	// Env is the environment that children's are made from. Nil means this
	// process's own.
	Env []string
	// Settings is called for each start and resume, so that a change applies
	// from the next one. Nil means DefaultSettings.
	Settings func() (Settings, error)
	// Tools makes the gateway's tools for a child. Nil gives children none.
	Tools func(child *Caller, reach Reach) []Tool
	// Progress receives lines of text while a runtime is being installed.
	Progress io.Writer
	// Detach, if set, starts a process that passes its end of the returned
	// stream to Service.Own. Children are then handed to such processes, and
	// outlive this one.
	Detach func() (io.ReadWriteCloser, error)
}

// Reach says whom a child may address, and so which tools are of use to it.
type Reach struct {
	// Children is set if the child is below its cap on depth.
	Children bool
	// Parent is set if the child is continuable, and so may report.
	Parent bool
}

// A Service is one process's way into the seam. It is safe for concurrent use,
// and any number of them may share a directory.
type Service struct {
	options Options
	db      *store.DB
	inside  *proc.Marker // the child that this process was started in, if any

	mu         sync.Mutex
	registered []Backend

	leases sync.Map // has a key for each activation of this service
	vigil  vigil

	// lifetime ends with Close; owned counts the activations that it must wait for.
	lifetime context.Context
	end      context.CancelFunc
	owned    sync.WaitGroup
}

// Open opens the store. In a process that was started inside a child, it opens
// that child's store instead, and every Caller is that child.
func Open(options Options) (_ *Service, err error) {
	s := &Service{}
	if marker, ok := proc.FindMarker(options.Env); ok {
		s.inside = &marker
	}
	if options.Home, err = proc.Home(options.Home, options.Env); err != nil {
		return nil, err
	}
	if options.Env == nil {
		options.Env = os.Environ()
	}
	if options.Progress == nil {
		options.Progress = io.Discard
	}
	s.options = options
	if s.db, err = store.Open(options.Home); err != nil {
		return nil, s.unreachable(err)
	}
	s.lifetime, s.end = context.WithCancel(context.Background())
	return s, nil
}

// Close stops the children that this process owns, and returns when their
// processes are gone.
func (s *Service) Close() error {
	s.mu.Lock()
	s.end()
	s.mu.Unlock()
	s.owned.Wait()
	return s.db.Close()
}

// adopt counts one more activation for Close to wait for.
func (s *Service) adopt() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.lifetime.Err() != nil {
		return errors.New("the gateway is shutting down")
	}
	s.owned.Add(1)
	return nil
}
