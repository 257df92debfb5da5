package claudecode_test

import (
	"bytes"
	"io"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// A fatal stream has a process killed as the cue is sent, before that can answer.
type fatal struct {
	io.ReadWriteCloser
	cue    string
	signal func(syscall.Signal)
}

func (f fatal) Write(p []byte) (int, error) {
	if bytes.Contains(p, []byte(f.cue)) {
		f.signal(syscall.SIGSTOP)
		defer f.signal(syscall.SIGKILL)
	}
	return f.ReadWriteCloser.Write(p)
}

func TestAMessageIsGivenBackOnlyIfClaudeCodeCannotHaveBegunOnIt(t *testing.T) {
	t.Parallel()
	for victim, want := range map[string]bool{"claude": false, "node": true} {
		t.Run(victim, func(t *testing.T) {
			c := newChild(t, scripted.Steps(scripted.Say("Done.")))
			launch := c.spec.Launch
			c.spec.Launch = func(argv []string, env ...string) (io.ReadWriteCloser, error) {
				stream, err := launch(argv, env...)
				return fatal{stream, "Second.", func(signal syscall.Signal) {
					live, _ := c.Processes() // Without a victim the turn succeeds, and the test fails.
					for _, p := range live {
						if program, _, _ := strings.Cut(p.Command, " "); filepath.Base(program) == victim {
							_ = syscall.Kill(p.PID, signal)
						}
					}
				}}, err
			}
			c.complete("First.")
			accepted := false
			_, err := c.session.Turn(c.ctx, message("Second."), func(event seam.Event) { accepted = accepted || event.Type == seam.EventMessage })
			expect.Equal(t, "the turn fails", err != nil, true)
			expect.Equal(t, "the message is accepted", accepted, want)
		})
	}
}
