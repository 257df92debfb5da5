package serve_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/dsh-gateway/dsh-gateway/conformance"
	"github.com/dsh-gateway/dsh-gateway/internal/adapter/remote"
	"github.com/dsh-gateway/dsh-gateway/internal/app/serve"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/wire"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/gittest"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/tier"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// inProcess is a remote provider whose far side runs here, where the race detector sees both.
// Its links break at every few requests.
type inProcess struct {
	*remote.Provider
	options serve.Options
	running *sync.WaitGroup
}

func (p inProcess) Probe(ctx context.Context, spec seam.Spec) error {
	spec.Launch = p.launch
	return p.Provider.Probe(ctx, spec)
}

func (p inProcess) Open(ctx context.Context, spec seam.Spec) (seam.Session, error) {
	spec.Launch = p.launch
	return p.Provider.Open(ctx, spec)
}

func (p inProcess) launch([]string, ...string) (io.ReadWriteCloser, error) {
	near, far := net.Pipe()
	options := p.options
	options.Detach = func(session string) (io.ReadWriteCloser, error) {
		ready, holder := net.Pipe()
		p.running.Go(func() { _ = serve.Hold(context.Background(), session, holder, p.options); _ = holder.Close() })
		return ready, nil
	}
	p.running.Go(func() { _ = serve.Serve(context.Background(), far, options); _ = far.Close() })
	return &brittle{Conn: near, writes: 6}, nil
}

type brittle struct {
	net.Conn
	writes int
}

func (b *brittle) Write(p []byte) (int, error) {
	n, err := b.Conn.Write(p)
	if b.writes--; b.writes == 0 {
		_ = b.Close()
	}
	return n, err
}

func TestAFarChildKeepsTheContractOverLinksThatBreak(t *testing.T) {
	tier.Default(t)
	var running sync.WaitGroup
	defer running.Wait()
	provider := inProcess{remote.New(remote.Options{Command: []string{"sh"}, Provider: "spawn", Staged: true}), serve.Options{Home: t.TempDir(), Env: []string{}, Patience: time.Hour}, &running}
	checks := regexp.MustCompile(`^(answer|stream-order|stream-diff|gateway-tools|cancel|cancel-command|approval|denials|schema-repair|resume-history|queue|steer|steer-late|interrupt)$`)
	err := conformance.TestBackend(t.Context(), seam.Backend{Name: "far", Provider: provider}, conformance.Options{Run: checks, Report: func(result conformance.Result) {
		expect.Equal(t, result.Name+": "+result.Detail, result.Status, "pass")
	}})
	expect.NoError(t, err)
}

// greet returns what the far side makes of a first line.
func greet(t *testing.T, line string) (answer string, _ error) {
	var output strings.Builder
	home := t.TempDir()
	err := serve.Serve(t.Context(), wire.Duplex(io.NopCloser(strings.NewReader(line+"\n")), nopCloser{&output}), serve.Options{
		Home: home, Env: []string{}, Detach: func(string) (io.ReadWriteCloser, error) { return nil, os.ErrPermission },
	})
	if made, _ := filepath.Glob(filepath.Join(home, "*")); made != nil {
		t.Errorf("a refusal made %q", made)
	}
	return output.String(), err
}

type nopCloser struct{ io.Writer }

func (nopCloser) Close() error { return nil }

func TestABadHelloIsRefusedWithItsCause(t *testing.T) {
	hello := func(params string) string {
		return fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"hello","params":{%s}}`, params)
	}
	session := `"version":1,"session":"` + strings.Repeat("a", 32) + `"`
	for line, want := range map[string]string{
		hello(`"version":7,"program":"v9","session":{"new":"shape"}`): `this side speaks version 7 of the remote protocol (dsh-gateway \"v9\"), and the far side version 1`,
		hello(`"version":1,"session":"../../x"`):                      "malformed",
		hello(session):                                                `"code":3`,
	} {
		answer, err := greet(t, line)
		expect.NoError(t, err)
		expect.Contains(t, answer, want)
	}
	_, err := greet(t, "ls")
	expect.Contains(t, fmt.Sprint(err), "speaks only to a provider of the kind remote")
}

// The near side here is one that a ceiling does not trust.
func TestALinkCannotLeadAChildsDirectoryOutOfItsCopy(t *testing.T) {
	checkout := gittest.New(t, "anywhere/a", "one\n")
	checkout.Must(os.Symlink(checkout.Join("anywhere"), checkout.Join("way")))
	env := []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir()}
	var running sync.WaitGroup
	defer running.Wait()
	provider := inProcess{remote.New(remote.Options{Command: []string{"sh"}, Provider: "spawn"}), serve.Options{Home: t.TempDir(), Env: env, Patience: time.Hour}, &running}
	session, err := provider.Open(t.Context(), seam.Spec{Workspace: checkout.Join("way"), Scratch: t.TempDir(), Env: env, Permission: seam.WorkspaceWrite})
	checkout.Must(err)
	defer func() { expect.NoError(t, session.Close()) }()
	_, err = session.Turn(t.Context(), seam.Message{Text: "Go."}, func(seam.Event) {})
	expect.Contains(t, fmt.Sprint(err), `cannot be given "way", as the child works there`)
}

func TestOnlyItsOwnHomeIsSwept(t *testing.T) {
	checkout := gittest.New(t, "a", "one\n")
	dir, longAgo := t.TempDir(), time.Now().AddDate(0, -2, 0)
	// Read as a pattern, the first name matches the second and not itself.
	own, other := filepath.Join(dir, "home[12]"), filepath.Join(dir, "home1")
	stale := []string{filepath.Join(own, "far", "old"), filepath.Join(own, "far", "used", "old"), filepath.Join(other, "far", "old")}
	for _, path := range stale {
		checkout.Must(os.MkdirAll(path, 0o700))
		checkout.Must(os.Chtimes(path, longAgo, longAgo))
	}
	env := []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir()}
	var running sync.WaitGroup
	provider := inProcess{remote.New(remote.Options{Command: []string{"sh"}, Provider: "spawn"}), serve.Options{Home: own, Env: env, Patience: time.Hour}, &running}
	session, err := provider.Open(t.Context(), seam.Spec{Workspace: checkout.Join("."), Scratch: t.TempDir(), Env: env, Permission: seam.ReadOnly})
	checkout.Must(err)
	expect.NoError(t, session.Close())
	running.Wait()
	for _, path := range stale {
		_, err := os.Stat(path)
		expect.Equal(t, "whether "+path+" is kept", err == nil, strings.HasPrefix(path, other))
	}
}
