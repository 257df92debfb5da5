package acp

import (
	"context"
	"io"

	"github.com/dsh-gateway/dsh-gateway/acp/internal/door"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// Serve acts as an agent for the client at the other end of stream, such as an
// editor. Each session is a [seam.Chat] that starts from defaults, in the directory
// that the client names, and defaults.Provider is the runtime behind them all.
//
// Serve returns when the client has left or ctx has ended, with stream closed and the
// sessions' processes gone. Neither of those is an error. The sessions stay in the
// store, to be loaded again.
func Serve(ctx context.Context, service *seam.Service, stream io.ReadWriteCloser, defaults seam.Request) error {
	return door.Serve(ctx, service, stream, defaults)
}
