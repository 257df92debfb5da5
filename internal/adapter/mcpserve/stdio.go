package mcpserve

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"io"
	"net"
	"path/filepath"
	"sync"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/proc"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// serverName is what a runtime calls the server of the gateway's own tools.
const serverName = "gateway"

// Stdio offers tools as a stdio server that any runtime can start. The server's
// command only relays to this process, through a socket in the private directory
// dir. stop ends all connections.
func Stdio(tools []driver.Tool, dir string) (server driver.MCPServer, stop func(), err error) {
	path := filepath.Join(dir, "tools")
	command, err := proc.RelayCommand(path)
	if err != nil {
		return driver.MCPServer{}, nil, err
	}
	listener, err := proc.Listen(path)
	if err != nil {
		return driver.MCPServer{}, nil, err
	}
	return driver.MCPServer{Name: serverName, Command: command}, accept(listener, tools, ""), nil
}

// Loopback is [Stdio] for a runtime that may open no Unix socket. Anyone can connect to
// a port, so the server's environment holds a key. A named pipe would need none, but any
// other sandbox could write to it.
func Loopback(tools []driver.Tool) (server driver.MCPServer, stop func(), err error) {
	listener, err := net.Listen("tcp", proc.Loopback+"0")
	if err != nil {
		return driver.MCPServer{}, nil, err
	}
	command, err := proc.RelayCommand(listener.Addr().String())
	if err != nil {
		return driver.MCPServer{}, nil, errors.Join(err, listener.Close())
	}
	key := rand.Text()
	return driver.MCPServer{Name: serverName, Command: command, Env: map[string]string{proc.RelayKey: key}}, accept(listener, tools, key), nil
}

// accept serves each connection that starts with key.
func accept(listener net.Listener, tools []driver.Tool, key string) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var serving sync.WaitGroup
	serving.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			serving.Go(func() {
				defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
				given := make([]byte, len(key))
				if _, err := io.ReadFull(conn, given); err != nil || subtle.ConstantTimeCompare(given, []byte(key)) != 1 {
					_ = conn.Close()
					return
				}
				// A runtime that breaks its connection finds out for itself.
				_ = NewServer(tools).Run(context.WithoutCancel(ctx), Transport(conn))
			})
		}
	})
	return func() {
		_ = listener.Close()
		cancel()
		serving.Wait()
	}
}
