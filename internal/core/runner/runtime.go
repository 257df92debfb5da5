package runner

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/proc"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// A runtime is an open session and everything that it has launched.
type runtime struct {
	grace time.Duration // for its session to close
	used  bool          // it has run a turn; for the activation's goroutine

	mu       sync.Mutex
	session  driver.Session // set once, and read freely after the opening has returned
	closed   bool
	launched []io.Closer
}

func (r *runtime) adopt(session driver.Session) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.closed {
		r.session = session
	}
	return !r.closed
}

func (r *runtime) launch(command proc.Command, argv, extraEnv []string) (io.ReadWriteCloser, error) {
	if len(argv) == 0 {
		return nil, errors.New("no program to launch")
	}
	command.Env = slices.Concat(command.Env, extraEnv)
	path, err := environ.LookPath(command.Env, argv[0])
	if err != nil {
		return nil, fmt.Errorf("%w; install it, or give its full path", err)
	}
	command.Argv = append([]string{path}, argv[1:]...)
	process := &launchedProcess{runtime: r}
	err = r.keep(func() (_ io.Closer, err error) {
		process.Process, err = proc.Start(command)
		return process, err
	})
	if err != nil {
		return nil, err
	}
	return process, nil
}

// A launchedProcess is forgotten once it is closed, as a session may run thousands.
type launchedProcess struct {
	*proc.Process
	runtime *runtime
}

func (p *launchedProcess) Close() error {
	err := p.Process.Close()
	p.runtime.mu.Lock()
	defer p.runtime.mu.Unlock()
	p.runtime.launched = slices.DeleteFunc(p.runtime.launched, func(c io.Closer) bool { return c == p })
	return err
}

// keep starts something that close is to end.
func (r *runtime) keep(start func() (io.Closer, error)) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return errors.New("the session is closed")
	}
	started, err := start()
	if err == nil {
		r.launched = append(r.launched, started)
	}
	return err
}

// close returns when all the runtime's processes are gone, whatever its
// provider does. An error in closing cannot change a turn that has ended.
func (r *runtime) close() {
	r.mu.Lock()
	r.closed = true
	running := slices.Clone(r.launched)
	r.mu.Unlock()
	if r.session != nil {
		within(r.grace, func() { _ = r.session.Close() })
	}
	var closing sync.WaitGroup
	for _, launched := range running {
		closing.Go(func() { _ = launched.Close() })
	}
	closing.Wait()
}
