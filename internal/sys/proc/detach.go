package proc

import (
	"io"
	"os"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/wire"
)

// Detach starts this executable again with the given arguments, to outlive its
// caller, and returns its standard input and output.
func Detach(args, env []string) (io.ReadWriteCloser, error) {
	var pipes pipeSet
	defer pipes.closeTheirs()
	cmd := self(os.Args[0], args...)
	cmd.Env = append([]string{}, env...)
	var stdin, stdout *os.File
	cmd.Stdin, stdin = pipes.toChild()
	cmd.Stdout, stdout = pipes.fromChild()
	if err := pipes.start(cmd); err != nil {
		return nil, err
	}
	go func() { _ = cmd.Wait() }() // Only to leave no zombie.
	return wire.Duplex(stdout, stdin), nil
}
