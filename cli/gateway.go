package cli

import (
	"context"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/dsh-gateway/dsh-gateway/bridge"
	"github.com/dsh-gateway/dsh-gateway/internal/app/config"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/proc"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// A tenure says how a command holds the agents that it starts.
type tenure int

const (
	owned    tenure = iota // its children stop when it ends
	detached               // its children go on
)

// withGateway makes a command's action out of a function that uses the gateway.
func (a *app) withGateway(children tenure, action func(context.Context, *bridge.Gateway, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		home, err := a.homeDir()
		if err != nil {
			return err
		}
		options := bridge.Options{Home: home, Profile: a.profile, Progress: a.progress()}
		if children == detached {
			options.Detach = func() (io.ReadWriteCloser, error) {
				return proc.Detach([]string{"own", "--home", home, "--profile", a.profile}, os.Environ())
			}
		}
		gateway, err := bridge.Open(options)
		if err != nil {
			return err
		}
		// What a command did is on disk before it returns.
		defer func() { _ = gateway.Close() }()
		return action(cmd.Context(), gateway, args)
	}
}

// asPerson is withGateway for a command that acts for the person who typed it.
func (a *app) asPerson(children tenure, action func(context.Context, *seam.Caller, []string) error) func(*cobra.Command, []string) error {
	return a.withGateway(children, func(ctx context.Context, gateway *bridge.Gateway, args []string) error {
		return action(ctx, gateway.Person("."), args)
	})
}

func (a *app) homeDir() (string, error) {
	home, err := proc.Home(a.home, nil)
	if err != nil {
		return "", usage("%v", err)
	}
	return home, nil
}

// loadConfig returns the settings in force, without those of a project.
func (a *app) loadConfig() (_ *config.Config, home string, err error) {
	if home, err = a.homeDir(); err != nil {
		return nil, "", err
	}
	c, err := config.Load(home, a.profile, os.Environ())
	return c, home, err
}
