package proc

import (
	"fmt"
	"io"
	"os"
	"syscall"
)

const relayArgument = "dsh-gateway-relay"

func init() {
	if len(os.Args) == 3 && os.Args[1] == relayArgument {
		if err := relay(os.Args[2]); err != nil {
			fmt.Fprintln(os.Stderr, relayArgument+":", err)
			syscall.Exit(1)
		}
		syscall.Exit(0)
	}
}

// RelayCommand returns a command, for another program to run, that joins its
// standard input and output to the Unix socket at path, or to a [Loopback] address.
func RelayCommand(path string) ([]string, error) {
	self, err := os.Executable()
	return []string{self, relayArgument, path}, err
}

// relay returns when either side has ended.
func relay(path string) error {
	conn, err := dialRelay(path)
	if err != nil {
		return err
	}
	ended := make(chan error, 2)
	go func() { _, err := io.Copy(conn, os.Stdin); ended <- err }()
	go func() { _, err := io.Copy(os.Stdout, conn); ended <- err }()
	return <-ended
}
