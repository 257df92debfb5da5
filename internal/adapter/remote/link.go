package remote

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v4"

	"github.com/dsh-gateway/dsh-gateway/internal/adapter/remote/protocol"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/version"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/wire"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

const (
	// answerLimit is how long a link may be silent. It doubles each time that one request
	// meets it, as the request may be large and the link slow.
	answerLimit    = 3 * protocol.Beat
	maxAnswerLimit = 10 * time.Minute
	// firstTries is how often a far side that has never answered is tried.
	firstTries = 3
	// maxDrops bounds the connections that one request may see end, as it may be what ends them.
	maxDrops = 30
	// hurryLimit is how long a far side that is in reach may take to end a turn that was cancelled.
	hurryLimit = 2 * time.Minute
	// closeLimit bounds the effort to say goodbye. After that, the far side's patience ends the session.
	closeLimit = time.Minute
)

type stream = io.ReadWriteCloser

// A dialer runs the command that reaches the far side.
type dialer struct {
	name   string
	launch func() (stream, error)
}

func newID() string {
	var id [16]byte
	_, _ = rand.Read(id[:]) // It never fails.
	return hex.EncodeToString(id[:])
}

// A link reaches one far session, over as many connections as it takes.
type link struct {
	dialer  dialer
	welcome protocol.Welcome // set by greet
	// watcher, unless nil, hears that the far side is out of reach, and with nil that it is back.
	watcher  atomic.Pointer[func(cause error)]
	progress func(string) // may be nil
	// hurried, unless nil, is since when the far side has been in reach, and its turn cancelled.
	hurried atomic.Pointer[time.Time]
	down    atomic.Bool
	said    atomic.Pointer[string]

	// turn is held while connecting, and guards the rest.
	turn    chan struct{}
	hello   protocol.Hello
	current *connection
	gone    error // why there is no use in trying again
}

func newLink(d dialer, hello protocol.Hello, progress func(string)) *link {
	return &link{dialer: d, hello: hello, progress: progress, turn: make(chan struct{}, 1)}
}

// greet makes the session.
func (l *link) greet(ctx context.Context) error {
	_, err := l.connection(ctx)
	return err
}

// call returns the far side's answer, however often the link drops before it comes.
func (l *link) call(ctx context.Context, method string, params, result any) error {
	for limit, drops := answerLimit, 0; ; drops++ {
		c, err := l.connection(ctx)
		if err != nil {
			return err
		}
		err = l.ask(ctx, c, limit, method, params, result)
		if _, dropped := errors.AsType[dropError](err); !dropped {
			return err
		}
		if drops == maxDrops {
			return fmt.Errorf("the link to %s dropped %d times over one request, %s: %w", l.welcome.Machine, maxDrops, method, err)
		}
		if errors.Is(err, errSilent) {
			limit = min(2*limit, maxAnswerLimit)
		}
		select {
		case <-time.After(min(time.Duration(drops)*100*time.Millisecond, protocol.Beat)):
		case <-ctx.Done():
		}
	}
}

// ask is call on one connection.
func (l *link) ask(ctx context.Context, c *connection, limit time.Duration, method string, params, result any) error {
	for {
		if since := l.hurried.Load(); since != nil && time.Since(*since) > hurryLimit && method != protocol.MethodHello && method != protocol.MethodClose {
			return fmt.Errorf("%w: %s has not ended the turn within %v", wire.ErrProtocol, l.welcome.Machine, hurryLimit)
		}
		err := c.call(ctx, limit, method, params, result)
		pending, waiting := errors.AsType[pendingError](err)
		if !waiting {
			return err
		}
		l.say(plain(string(pending)))
	}
}

// say tells the user each thing once.
func (l *link) say(note string) {
	if before := l.said.Swap(&note); l.progress != nil && note != "" && (before == nil || *before != note) {
		l.progress(note)
	}
}

// connection returns one that has not been seen to fail.
func (l *link) connection(ctx context.Context) (*connection, error) {
	select {
	case l.turn <- struct{}{}:
		defer func() { <-l.turn }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if l.gone != nil || l.current != nil && l.current.failure() == nil {
		return l.current, l.gone
	}
	waits := backoff.BackOff(backoff.NewExponentialBackOff(backoff.WithInitialInterval(100*time.Millisecond), backoff.WithMaxInterval(protocol.Beat),
		backoff.WithMaxElapsedTime(time.Duration(l.welcome.PatienceMs)*time.Millisecond)))
	if l.hello.Fresh {
		waits = backoff.WithMaxRetries(waits, firstTries-1)
	} else {
		l.tell(l.current.failure())
		l.current.close()
	}
	err := backoff.Retry(func() error { return l.dial(ctx) }, backoff.WithContext(waits, ctx))
	switch dropped, unanswered := errors.AsType[dropError](err); {
	case ctx.Err() != nil && err != nil:
		return nil, context.Cause(ctx)
	case unanswered && l.hello.Fresh:
		l.gone = fmt.Errorf("the command %q gave no dsh-gateway serve: %w. Try it in a shell: it must find the far program, by its whole path if need be, and ask for no password", l.dialer.name, dropped.cause)
	case unanswered:
		l.gone = fmt.Errorf("%w: %s was out of reach for longer than it keeps uncollected work (%w)", driver.ErrLost, l.welcome.Machine, dropped.cause)
	default:
		l.gone = err
	}
	if l.gone == nil {
		if l.tell(nil); l.hurried.Load() != nil {
			l.hurried.Store(new(time.Now()))
		}
	}
	return l.current, l.gone
}

// hurry notes that the turn has been cancelled.
func (l *link) hurry() {
	if l.hurried.Store(new(time.Now())); l.down.Load() {
		l.say(fmt.Sprintf("Waiting for the link to %s, to stop the child. If this process ends first, the child goes on there for up to %v",
			l.welcome.Machine, time.Duration(l.welcome.PatienceMs)*time.Millisecond))
	}
}

func (l *link) tell(cause error) {
	l.down.Store(cause != nil)
	if watcher := l.watcher.Load(); watcher != nil {
		(*watcher)(cause)
	}
}

func (l *link) dial(ctx context.Context) error {
	s, err := l.dialer.launch()
	if err != nil {
		return backoff.Permanent(err)
	}
	c := newConnection(s)
	var welcome protocol.Welcome
	if err = l.ask(ctx, c, answerLimit, protocol.MethodHello, l.hello, &welcome); err == nil && welcome.Version != protocol.Version {
		err = protocol.Mismatch(protocol.Version, version.String(), welcome.Version, welcome.Program)
	}
	if err != nil {
		if c.close(); errors.As(err, new(dropError)) {
			return err
		}
		return backoff.Permanent(err)
	}
	if l.current = c; l.hello.Fresh {
		welcome.Machine, welcome.Program = plain(welcome.Machine), plain(welcome.Program)
		welcome.PatienceMs = max(welcome.PatienceMs, 1) // To the backoff, zero is for ever.
		l.welcome, l.hello.Fresh, l.hello.Env = welcome, false, nil
	}
	return nil
}

// plain makes a name that the far side has chosen safe to put in a sentence.
func plain(name string) string {
	quoted := fmt.Sprintf("%+.80q", name)
	return quoted[1 : len(quoted)-1]
}

// close ends the session, and returns when the far side has, or cannot be reached.
func (l *link) close() {
	ctx, cancel := context.WithTimeout(context.Background(), closeLimit)
	defer cancel()
	l.watcher.Store(nil)
	if l.welcome.Version != 0 {
		_ = l.call(ctx, protocol.MethodClose, nil, nil) // What is not closed ends by itself.
	}
	l.turn <- struct{}{}
	defer func() { <-l.turn }()
	if l.gone = errors.New("the session is closed"); l.current != nil {
		l.current.close()
	}
}
