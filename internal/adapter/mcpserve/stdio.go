package mcpserve

import (
	"context"
	"path/filepath"
	"sync"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/proc"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// ServerName is what a runtime calls the server of the gateway's own tools.
const ServerName = "gateway"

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
	ctx, cancel := context.WithCancel(context.Background())
	var serving sync.WaitGroup
	serving.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			serving.Go(func() {
				defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
				// A runtime that breaks its connection finds out for itself.
				_ = NewServer(tools).Run(context.WithoutCancel(ctx), Transport(conn))
			})
		}
	})
	stop = func() {
		_ = listener.Close()
		cancel()
		serving.Wait()
	}
	return driver.MCPServer{Name: ServerName, Command: command}, stop, nil
}
