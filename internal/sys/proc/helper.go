package proc

import (
	"cmp"
	"errors"
	"io"
	"os"
	"os/exec"
	"sync"
)

// A Helper is this executable under another name, which an init hook knows. It has no
// environment and no keeper, so it must start nothing, and leave when its input ends.
type Helper struct {
	stdin, stdout *os.File
	cmd           *exec.Cmd
	end           func() error
}

// StartHelper returns the standard input and output of a new helper.
func StartHelper(name string) (*Helper, error) {
	var pipes pipeSet
	defer pipes.closeTheirs()
	h := &Helper{cmd: self(name)}
	h.cmd.Dir, h.cmd.Env = "/", []string{}
	h.cmd.Stdin, h.stdin = pipes.toChild()
	h.cmd.Stdout, h.stdout = pipes.fromChild()
	if err := pipes.start(h.cmd); err != nil {
		return nil, err
	}
	h.end = sync.OnceValue(func() error {
		_ = h.cmd.Process.Kill() // It may have gone.
		defer closeAll([]*os.File{h.stdin, h.stdout})
		return h.cmd.Wait()
	})
	return h, nil
}

// Read ends with how the helper did.
func (h *Helper) Read(b []byte) (int, error) {
	n, err := h.stdout.Read(b)
	if errors.Is(err, io.EOF) {
		err = cmp.Or(h.end(), err)
	}
	return n, err
}

func (h *Helper) Write(b []byte) (int, error) { return h.stdin.Write(b) }

// Close kills the helper, and returns when it is gone.
func (h *Helper) Close() error {
	_ = h.end() // That it was killed is no news.
	return nil
}
