// Package remote is the provider whose children work on another machine. It reaches a
// dsh-gateway there through any command that gives a byte stream, sends it a copy of the
// checkout, and brings each turn's events and changes back. It trusts nothing that comes.
package remote

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/adapter/remote/protocol"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/disk"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/version"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// Options configure a [Provider].
type Options struct {
	// Command has a dsh-gateway serve on its standard input and output. It runs with all
	// of Env, so that it can log in as it does in the user's shell.
	Command []string
	Env     []string
	// Provider is the name of the far one.
	Provider string
	// SendEnv are the only variables that are sent, as path.Match patterns. SendFiles are the
	// only ignored files, as patterns of a .gitignore.
	SendEnv, SendFiles []string
	// Cache, unless empty, is a directory in which to remember what the far side declares.
	Cache string
	// Staged has the far side use a child's environment, HOME included, in place of its own. So
	// a far side on this machine can be aimed at a scripted model, and touches no real login.
	Staged bool
}

// A Provider is safe for concurrent use.
type Provider struct {
	options Options
	known   disk.Cache[protocol.Description]
}

// New returns a provider. It starts nothing.
func New(options Options) *Provider {
	return &Provider{options: options, known: disk.Cache[protocol.Description]{Dir: options.Cache}}
}

// Describe implements [driver.Provider], with what the far side declared last.
func (p *Provider) Describe(env []string) driver.Description {
	d := driver.Description{Kind: "remote", Remote: &driver.Remote{}}
	if _, err := environ.LookPath(env, p.options.Command[0]); err != nil {
		d.Unready = fmt.Errorf("%w; install it, or correct the provider's command", err)
	}
	far, known := p.known.Load(p.identity())
	if d.Unprobed = !known; d.Unprobed {
		return d
	}
	d.Remote.Kind, d.Remote.Pooled = far.Kind, far.Pooled
	d.Capabilities, d.Tools, d.ReadsByShell, d.Caveats = far.Capabilities, far.Tools, far.ReadsByShell, far.Caveats
	d.GatewayTools, d.UserServers = far.GatewayTools, far.UserServers
	if p.options.Staged {
		d.Credentials = far.Credentials
	}
	return d
}

func (p *Provider) identity() string {
	return fmt.Sprintf("%.16x.json", sha256.Sum256(fmt.Appendf(nil, "%d %q %q", protocol.Version, p.options.Provider, p.options.Command)))
}

// lookLimit bounds a probe and a checkup, which must not wait for long in a busy pool.
const lookLimit = 2 * time.Minute

// Probe implements [driver.Prober].
func (p *Provider) Probe(ctx context.Context, spec driver.Spec) error {
	return p.look(ctx, spec, func(context.Context, *link) error { return nil })
}

// Examine implements [driver.Examiner], with the far gateway's own checkup.
func (p *Provider) Examine(ctx context.Context, spec driver.Spec) (found driver.Checkup, _ error) {
	err := p.look(ctx, spec, func(ctx context.Context, l *link) error {
		err := l.call(ctx, protocol.MethodExamine, nil, &found)
		found.Far = fmt.Sprintf("%s, dsh-gateway %s", l.welcome.Machine, l.welcome.Program)
		for _, trouble := range []*string{&found.NoLogin, &found.NoSandbox} {
			if *trouble != "" {
				*trouble = fmt.Sprintf("on %s: %s", l.welcome.Machine, *trouble)
			}
		}
		return err
	})
	return found, err
}

func (p *Provider) look(ctx context.Context, spec driver.Spec, ask func(context.Context, *link) error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, lookLimit, fmt.Errorf("the far side did not get to it within %v; if it is busy, try again later", lookLimit))
	defer cancel()
	l, err := p.connect(ctx, spec, ask)
	if err == nil {
		l.close()
	}
	return err
}

// connect returns the link of a new session, on which begin has succeeded. A session
// that is lost so early has done nothing, so another takes its place.
func (p *Provider) connect(ctx context.Context, spec driver.Spec, begin func(context.Context, *link) error) (_ *link, err error) {
	const tries = 3
	for range tries {
		l := newLink(p.dialer(spec), p.hello(spec), spec.Progress)
		if err = l.greet(ctx); err == nil {
			p.known.Save(p.identity(), l.welcome.Provider)
			err = begin(ctx, l)
		}
		if err == nil {
			return l, nil
		}
		if l.close(); !errors.Is(err, driver.ErrLost) {
			break
		}
	}
	return nil, err
}

func (p *Provider) dialer(spec driver.Spec) dialer {
	// The command is the user's and no part of the child, so it does without the child's marker.
	env := append(environ.Policy{Pass: []string{"*"}}.Apply(p.options.Env), environ.ChildMarker+"=")
	return dialer{name: strings.Join(p.options.Command, " "), launch: func() (stream, error) { return spec.Launch(p.options.Command, env...) }}
}

func (p *Provider) hello(spec driver.Spec) protocol.Hello {
	hello := protocol.Hello{Version: protocol.Version, Program: version.String(), Session: newID(), Fresh: true, Provider: p.options.Provider, Env: map[string]string{}, Staged: p.options.Staged}
	for _, entry := range (environ.Policy{Pass: []string{"*"}, Drop: []string{environ.ChildMarker, environ.Checkout, "PWD"}}).Apply(spec.Env) {
		name, value, _ := strings.Cut(entry, "=")
		for _, pattern := range p.options.SendEnv {
			if environ.Has([]string{entry}, pattern) {
				hello.Env[name] = value
			}
		}
		if p.options.Staged {
			hello.Env[name] = value
		}
	}
	return hello
}
