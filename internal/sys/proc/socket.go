package proc

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"path/filepath"
)

// maxSocketPath is the shortest limit on a socket's address among our systems.
const maxSocketPath = 103

// Listen serves a Unix socket at path. Closing it leaves the file.
func Listen(path string) (net.Listener, error) {
	return atSocket(path, func(address *net.UnixAddr) (net.Listener, error) {
		listener, err := net.ListenUnix("unix", address)
		if err != nil {
			return nil, err
		}
		listener.SetUnlinkOnClose(false) // Its address may name another file by then.
		return listener, nil
	})
}

// Dial connects to the Unix socket at path.
func Dial(path string) (net.Conn, error) {
	return atSocket(path, func(address *net.UnixAddr) (net.Conn, error) {
		return net.Dial("unix", address.Name)
	})
}

// atSocket reaches a path that is too long for an address through its open
// directory, which works on Linux only.
func atSocket[T any](path string, use func(*net.UnixAddr) (T, error)) (none T, _ error) {
	if len(path) > maxSocketPath {
		dir, err := os.Open(filepath.Dir(path))
		if err != nil {
			return none, err
		}
		defer func() { _ = dir.Close() }()
		path = fmt.Sprintf("/proc/self/fd/%d/%s", dir.Fd(), filepath.Base(path))
	}
	return use(&net.UnixAddr{Net: "unix", Name: path})
}

// Deserted reports whether the Unix socket at path is served, and has no client. Only
// Linux tells, and in doubt the answer is no.
func Deserted(path string) bool {
	path, _ = filepath.EvalSymlinks(path)
	table, _ := os.ReadFile("/proc/net/unix")
	// The listener has a line, and so has each connection that it has accepted.
	return path != "" && bytes.Count(table, []byte(" "+path+"\n")) == 1
}
