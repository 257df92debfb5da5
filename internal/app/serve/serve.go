// Package serve is the far end of a remote provider. Each session has a process of its own,
// the holder, which runs one child under this machine's gateway and outlasts any link.
// [Serve] only joins a link to it.
package serve

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"github.com/creachadair/jrpc2"
	"github.com/creachadair/jrpc2/channel"

	"github.com/dsh-gateway/dsh-gateway/internal/adapter/remote/protocol"
	"github.com/dsh-gateway/dsh-gateway/internal/core/home"
	"github.com/dsh-gateway/dsh-gateway/internal/core/policy"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/proc"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/version"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/wire"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// Options are what this machine's user has chosen.
type Options struct {
	Home, Profile string
	Env           []string
	Ceiling       policy.Ceiling
	// Patience is how long a session outlasts its last request.
	Patience time.Duration
	// Detach starts a process that calls [Hold], and returns its standard streams. If it is
	// nil, this process holds the session, which then ends with the link.
	Detach func(session string) (io.ReadWriteCloser, error)
}

var sessionID = regexp.MustCompile(`^[0-9a-f]{32}$`)

// Serve answers the requests of one link until it ends.
func Serve(ctx context.Context, stream io.ReadWriteCloser, options Options) error {
	link := wire.NewLines(stream)
	defer context.AfterFunc(ctx, func() { _ = link.Close() })()
	first, err := link.Recv()
	if err != nil {
		return nil //nolint:nilerr // Nothing was asked.
	}
	var request struct {
		ID     json.RawMessage
		Method string
		Params protocol.Hello
	}
	if json.Unmarshal(first, &request) != nil && request.Params.Version == 0 || request.Method != protocol.MethodHello {
		return seam.Errorf(seam.CodeInvalidRequest, "serve speaks only to a provider of the kind remote; make it the command of one, as in command: [ssh, HOST, dsh-gateway, serve]")
	}
	if err := join(ctx, &rewound{Lines: link, first: first}, request.Params, options); err != nil {
		refusal, _ := json.Marshal(map[string]any{"jsonrpc": "2.0", "id": request.ID, "error": protocol.Refusal(err)}) // Each part is JSON already.
		return link.Send(refusal)
	}
	return nil
}

// join fails only if the link has had no answer.
func join(ctx context.Context, link channel.Channel, hello protocol.Hello, options Options) error {
	if hello.Version != protocol.Version {
		return protocol.Mismatch(hello.Version, hello.Program, protocol.Version, version.String())
	}
	if !sessionID.MatchString(hello.Session) {
		return errors.New("the session's id is malformed")
	}
	if marker, inside := proc.FindMarker(options.Env); inside {
		return policy.MayActAsUser(marker.Child, "serve another gateway", "delegate as that child")
	}
	dir, err := home.Make(options.Home)
	if err != nil {
		return err
	}
	// Any child can read the name, and must not learn from it how to join a session that may do more.
	place := sessionDir(dir, fmt.Sprintf("%.16x", sha256.Sum256([]byte(hello.Session))))
	holder, err := proc.Dial(place.socket())
	switch {
	case err == nil:
	case hello.Fresh && options.Detach == nil:
		return holdHere(ctx, link, place, options)
	case hello.Fresh:
		holder, err = startHolder(place, options)
	default:
		return jrpc2.Errorf(protocol.CodeLost, "its session on %s has ended, as the machine restarted, its process was killed, or nobody collected its work in time", machine())
	}
	if err != nil {
		return err
	}
	relay(link, wire.NewLines(holder))
	return nil
}

func startHolder(place session, options Options) (net.Conn, error) {
	streams, err := options.Detach(place.id())
	if err != nil {
		return nil, err
	}
	defer func() { _ = streams.Close() }()
	complaint, _ := io.ReadAll(streams) // It closes its output once it listens.
	holder, err := proc.Dial(place.socket())
	if err != nil {
		return nil, fmt.Errorf("the process that was to hold the session did not start: %s (%w)", complaint, err)
	}
	return holder, nil
}

// relay returns when either side has hung up.
func relay(a, b channel.Channel) {
	ended := make(chan struct{}, 2)
	for _, way := range [][2]channel.Channel{{a, b}, {b, a}} {
		go func() {
			for line, err := way[0].Recv(); err == nil && way[1].Send(line) == nil; {
				line, err = way[0].Recv()
			}
			ended <- struct{}{}
		}()
	}
	<-ended
	_, _ = a.Close(), b.Close()
}

// rewound is a link whose first line has been read already.
type rewound struct {
	*wire.Lines
	first []byte
}

func (r *rewound) Recv() (line []byte, err error) {
	if line, r.first = r.first, nil; line != nil {
		return line, nil
	}
	return r.Lines.Recv()
}

// A session is the directory of one holder's socket and transfers.
type session string

func sessionDir(dir home.Dir, id string) session {
	return session(filepath.Join(dir.Far(), "sessions", id))
}

func (s session) id() string     { return filepath.Base(string(s)) }
func (s session) socket() string { return filepath.Join(string(s), "socket") }

func machine() string {
	if name, err := os.Hostname(); err == nil {
		return name
	}
	return "the far machine"
}
