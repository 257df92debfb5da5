package cli

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/dsh-gateway/dsh-gateway/bridge"
	"github.com/dsh-gateway/dsh-gateway/internal/app/display"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

func (a *app) providers() *cobra.Command {
	return &cobra.Command{
		Use:   "providers",
		Short: "List the providers and what each can do",
		Long: `List the providers that -p can name, whether each is installed, and what it can do. An ACP agent
is started once, to ask it. To check logins too, use doctor.`,
		Example: `  dsh-gateway providers
  dsh-gateway providers --json`,
		Args: noOperands,
		RunE: a.withGateway(owned, func(ctx context.Context, gateway *bridge.Gateway, _ []string) error {
			providers, err := probedProviders(ctx, gateway)
			if err != nil {
				return err
			}
			d, err := a.newDoctor(gateway)
			if err != nil {
				return err
			}
			for i, provider := range providers {
				providers[i] = d.Readiness(ctx, provider)
			}
			return a.report(providers, func() error {
				var rows [][]string
				for _, provider := range providers {
					rows = append(rows, describeProvider(provider)...)
				}
				return display.Table(stdout, rows)
			})
		}),
	}
}

// probedProviders first asks the installed runtimes that have not yet said what
// they can do. One that does not answer is not ready.
func probedProviders(ctx context.Context, gateway *bridge.Gateway) ([]seam.ProviderStatus, error) {
	providers, err := gateway.Providers()
	if err != nil {
		return nil, err
	}
	var probing sync.WaitGroup
	var failures sync.Map
	for _, provider := range providers {
		if provider.Ready && provider.Unprobed {
			probing.Go(func() {
				if _, err := gateway.Describe(ctx, provider.Name); err != nil {
					failures.Store(provider.Name, err)
				}
			})
		}
	}
	probing.Wait()
	providers, err = gateway.Providers()
	for i, provider := range providers {
		if failure, failed := failures.Load(provider.Name); failed {
			providers[i].Ready, providers[i].Detail = false, fmt.Sprint(failure)
		}
	}
	return providers, cmp.Or(err, ctx.Err())
}

func describeProvider(provider seam.ProviderStatus) [][]string {
	state := "ready"
	if !provider.Ready {
		state = "not ready: " + display.Line(provider.Detail)
	}
	if provider.Unprobed {
		return [][]string{{provider.Name, state}}
	}
	var capabilities, permissions []string
	for field, value := range reflect.ValueOf(provider.Capabilities).Fields() {
		if value.Kind() == reflect.Bool && value.Bool() {
			capabilities = append(capabilities, field.Tag.Get("json"))
		}
	}
	for _, level := range provider.Capabilities.Permissions {
		permissions = append(permissions, string(level))
	}
	return [][]string{
		{provider.Name, state},
		{"  kind", provider.Kind},
		{"  supports", strings.Join(capabilities, " ")},
		{"  enforces", cmp.Or(strings.Join(permissions, " "), "nothing ("+string(seam.ProviderManaged)+")")},
	}
}
