package sdkrpc

import (
	"context"
	"io"

	"github.com/dsh-gateway/dsh-gateway/sdkrpc/internal/door"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// Serve offers the service's providers on stream to a client of the dsh SDK
// protocol. Each of the client's sessions is a [seam.Chat] that starts from
// defaults, under what the client says in initialize.
//
// Serve returns when the client shuts down or leaves, or ctx ends. By then it has
// closed stream and ended every session's processes.
func Serve(ctx context.Context, service *seam.Service, stream io.ReadWriteCloser, defaults seam.Request) error {
	return door.Serve(ctx, service, stream, defaults)
}
