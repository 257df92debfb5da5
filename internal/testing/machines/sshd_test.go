package machines

import (
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
)

// An sshd serves a machine. It runs as under inetd, so that the test holds every
// connection, and can count or cut it.
type sshd struct {
	far    *machine
	client string // the path of ssh's configuration
	sent   atomic.Int64

	mu      sync.Mutex
	down    bool
	stalled chan struct{} // nil unless bytes are being held up
	open    map[net.Conn]bool
	// fuse, unless nil, returns after how many bytes a new connection is cut, or zero.
	fuse func() int64
	cuts atomic.Int64
}

// overSSH returns two machines. The near one has the provider box, which runs a far provider.
func overSSH(t testing.TB, provider string, script scripted.Script) (near, far *machine, server *sshd) {
	t.Helper()
	near, far = newMachine(t, script), newMachine(t, script)
	server = startSSHD(far)
	near.configure("providers:\n  box: %s\n", server.row(provider, "", ""))
	return near, far, server
}

// row returns a remote provider's. keys are more of its own, each with a comma after it.
func (s *sshd) row(provider, flags, keys string) string {
	return fmt.Sprintf("{kind: remote, provider: %s, %s command: [ssh, -F, %q, box, dsh-gateway serve %s]}", provider, keys, s.client, flags)
}

func startSSHD(far *machine) *sshd {
	far.t.Helper()
	const program = "/usr/sbin/sshd"
	if _, err := os.Stat(program); err != nil {
		far.t.Fatalf("%v; run scripts/setup, which installs it", err)
	}
	if os.Getuid() == 0 {
		far.must(os.MkdirAll("/run/sshd", 0o755)) // As root, it wants an empty directory to retreat to.
	}
	me, err := user.Current()
	far.must(err)
	listener, err := new(net.ListenConfig).Listen(far.step(), "tcp", "127.0.0.1:0")
	far.must(err)
	dir := far.t.TempDir()
	at := func(name string) string { return filepath.Join(dir, name) }
	for _, key := range []string{"host", "user"} {
		far.must(far.Command(far.step(), "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "", "-f", at(key)).Run())
	}
	hostKey, err := os.ReadFile(at("host.pub"))
	far.must(err)
	var env strings.Builder
	for _, entry := range far.Env {
		fmt.Fprintf(&env, " %q", entry)
	}
	s := &sshd{far: far, client: at("ssh_config"), open: map[net.Conn]bool{}}
	far.must(far.WriteFile(at("known_hosts"), "box "+string(hostKey)))
	far.must(far.WriteFile(at("sshd_config"), fmt.Sprintf("HostKey %s\nAuthorizedKeysFile %s\nAuthenticationMethods publickey\nStrictModes no\nUsePAM no\nPermitUserRC no\n"+
		"SetEnv%s\nForceCommand cd && eval \"exec $SSH_ORIGINAL_COMMAND\"\n", at("host"), at("user.pub"), &env)))
	far.must(far.WriteFile(s.client, fmt.Sprintf("HostName 127.0.0.1\nPort %d\nUser %s\nHostKeyAlias box\nIdentityFile %s\nIdentitiesOnly yes\nIdentityAgent none\n"+
		"UserKnownHostsFile %s\nGlobalKnownHostsFile /dev/null\nBatchMode yes\n", listener.Addr().(*net.TCPAddr).Port, me.Username, at("user"), at("known_hosts"))))

	var serving sync.WaitGroup
	serving.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			serving.Go(func() { s.serve(conn, exec.Command(program, "-i", "-e", "-f", at("sshd_config"))) })
		}
	})
	far.t.Cleanup(func() { _ = listener.Close(); s.setDown(true); serving.Wait() })
	return s
}

func (s *sshd) serve(conn net.Conn, cmd *exec.Cmd) {
	defer func() { _ = conn.Close() }()
	s.mu.Lock()
	down, left := s.down, new(atomic.Int64)
	if s.open[conn] = true; s.fuse != nil {
		left.Store(s.fuse())
	}
	s.mu.Unlock()
	cmd.Env = []string{}
	input, _ := cmd.StdinPipe()
	output, _ := cmd.StdoutPipe()
	if down || cmd.Start() != nil {
		return
	}
	fused := left.Load() > 0
	carry := func(to io.Writer, from io.Reader, count *atomic.Int64) {
		defer func() { _, _, _ = conn.Close(), input.Close(), output.Close() }()
		for buffer := make([]byte, 64<<10); ; {
			n, err := from.Read(buffer)
			s.mu.Lock()
			stalled := s.stalled
			s.mu.Unlock()
			if stalled != nil {
				<-stalled
				return
			}
			if after := left.Add(-int64(n)); fused && after <= 0 {
				if after+int64(n) > 0 {
					s.cuts.Add(1)
				}
				return
			}
			count.Add(int64(n))
			if _, failed := to.Write(buffer[:n]); err != nil || failed != nil {
				return
			}
		}
	}
	go carry(input, conn, &s.sent)
	carry(conn, output, new(atomic.Int64))
	_ = cmd.Wait()
}

// setDown cuts every connection, and lets none be made until it is called with false.
func (s *sshd) setDown(down bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.down = down; s.stalled != nil {
		close(s.stalled)
		s.stalled = nil
	}
	for conn := range s.open {
		_ = conn.Close()
	}
	clear(s.open)
}

// stall has the link swallow all that is sent, as one does whose far end has vanished.
func (s *sshd) stall() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stalled = make(chan struct{})
}
