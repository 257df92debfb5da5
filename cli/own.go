package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/dsh-gateway/dsh-gateway/bridge"
)

// own is what a detached owner runs. It is not for users.
func (a *app) own() *cobra.Command {
	return &cobra.Command{
		Use: "own", Hidden: true, Args: noOperands,
		RunE: a.withGateway(owned, func(ctx context.Context, gateway *bridge.Gateway, _ []string) error {
			gateway.Own(ctx, stdio())
			return nil
		}),
	}
}
