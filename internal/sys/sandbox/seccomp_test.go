package sandbox

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

const probeArgument = "probe-sockets"

func TestMain(m *testing.M) {
	if len(os.Args) == 2 && os.Args[1] == probeArgument {
		printSockets()
		syscall.Exit(0)
	}
	m.Run()
}

// printSockets echoes a word of input, and names the kinds of socket that can be made.
func printSockets() {
	var word string
	_, _ = fmt.Scan(&word)
	fmt.Print(word)
	try := func(name string) func(any, error) {
		return func(_ any, err error) {
			if err == nil {
				fmt.Print(" ", name)
			}
		}
	}
	try("internet")(syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0))
	try("stream-pair")(syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0))
	try("packet-pair")(syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_SEQPACKET, 0))
	try("datagram-pair")(syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_DGRAM, 0))
	try("unix")(syscall.Socket(syscall.AF_UNIX, syscall.SOCK_STREAM, 0))
}

func TestABoundedCommandHasNoSocketThatTakesAPath(t *testing.T) {
	if testing.Short() || runtime.GOOS != "linux" {
		t.Skip("needs bubblewrap")
	}
	self, err := os.Executable()
	expect.NoError(t, err)
	const harmless = "made: internet stream-pair packet-pair"
	for level, want := range map[driver.Permission]string{
		driver.ReadOnly: harmless, driver.WorkspaceWrite: harmless, driver.FullAccess: harmless + " datagram-pair unix",
	} {
		bounds, err := New(driver.Spec{Permission: level, Network: true, Workspace: t.TempDir(), Scratch: t.TempDir()})
		expect.NoError(t, err)
		prefix, err := bounds.Prefix(t.Context(), []string{"PATH=" + os.Getenv("PATH")})
		expect.NoError(t, err)
		probe := exec.CommandContext(t.Context(), prefix[0], append(prefix[1:], self, probeArgument)...)
		probe.Env, probe.Stdin = []string{}, strings.NewReader("made:")
		output, err := probe.CombinedOutput()
		expect.Equal(t, "the sockets at "+string(level), string(output), want)
		expect.NoError(t, err)
	}
}
