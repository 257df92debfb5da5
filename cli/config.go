package cli

import (
	"context"
	"encoding/json"

	"github.com/goccy/go-yaml"
	"github.com/spf13/cobra"

	"github.com/dsh-gateway/dsh-gateway/bridge"
	"github.com/dsh-gateway/dsh-gateway/internal/app/config"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
)

func (a *app) config() *cobra.Command {
	command := &cobra.Command{
		Use:   "config",
		Short: "Show the settings in force, or their schema",
		Long: `Show the settings in force, or their schema. To change them, edit config.yaml in the gateway's
home, which is ~/.dsh-gateway unless you choose another. That file is optional.`,
		Example: "  dsh-gateway config show",
		Args:    noOperands,
		RunE: func(*cobra.Command, []string) error {
			return usage("name one of its commands: config show or config schema")
		},
	}
	command.AddCommand(&cobra.Command{
		Use:   "show",
		Short: "Check config.yaml, and print the settings in force",
		Long: `Check config.yaml, and print the settings in force in this directory: the built-in ones, those of
a trusted .dsh-gateway.yaml, and your own. Credentials are masked.`,
		Example: "  dsh-gateway config show",
		Args:    noOperands,
		RunE: a.withGateway(owned, func(_ context.Context, gateway *bridge.Gateway, _ []string) error {
			// This checks the rows against their providers.
			if _, err := gateway.Providers(); err != nil {
				return err
			}
			return a.showConfig()
		}),
	}, &cobra.Command{
		Use:     "schema",
		Short:   "Print the JSON Schema of config.yaml",
		Long:    "Print the JSON Schema of config.yaml, with which an editor can complete and check that file.",
		Example: "  dsh-gateway config schema > config.schema.json",
		Args:    noOperands,
		RunE: func(*cobra.Command, []string) error {
			schema, err := config.Schema()
			if err != nil {
				return err
			}
			return printText(string(schema))
		},
	})
	return command
}

func (a *app) showConfig() error {
	effective, _, err := a.loadConfig()
	if err != nil {
		return err
	}
	effective, ignored, err := effective.In(".")
	if err != nil {
		return err
	}
	if ignored != "" {
		a.notef("%s", ignored)
	}
	for _, provider := range effective.Providers {
		for name, value := range provider.Env {
			if environ.IsCredential(name, value) {
				provider.Env[name] = environ.Mask
			}
		}
	}
	return a.report(effective, func() error {
		text, err := json.Marshal(effective)
		if err == nil {
			text, err = yaml.JSONToYAML(text)
		}
		if err != nil {
			return err
		}
		return printText(string(text))
	})
}
