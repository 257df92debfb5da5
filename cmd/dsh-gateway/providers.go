package main

import (
	"context"
	"os"
	"reflect"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dsh-gateway/dsh-gateway/bridge"
	"github.com/dsh-gateway/dsh-gateway/internal/display"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

func (a *app) providers() *cobra.Command {
	return &cobra.Command{
		Use:     "providers",
		Short:   "List the providers and what each can do",
		Example: "  dsh-gateway providers --json",
		Args:    cobra.NoArgs,
		RunE: a.withGateway(owned, func(_ context.Context, gateway *bridge.Gateway, _ []string) error {
			providers, err := gateway.Providers()
			if err != nil {
				return err
			}
			return a.report(providers, func() error {
				var rows [][]string
				for _, provider := range providers {
					rows = append(rows, describeProvider(provider)...)
				}
				return display.Table(os.Stdout, rows)
			})
		}),
	}
}

func describeProvider(provider seam.ProviderStatus) [][]string {
	state := "ready"
	if !provider.Ready {
		state = "not ready: " + display.Line(provider.Detail)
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
		{"  enforces", strings.Join(permissions, " ")},
	}
}
