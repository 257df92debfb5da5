// Package cli is the dsh-gateway command. A program that calls [Main] is the whole command,
// with its own kinds of provider at every door.
package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/dsh-gateway/dsh-gateway/internal/app/config"
	"github.com/dsh-gateway/dsh-gateway/internal/app/hosts"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/suspend"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// A Kind makes the provider of a row in the configuration, from that row's options. It is called
// whenever the configuration is read, so it should start nothing. To refuse an option, have the
// provider give the reason as [driver.Description.Unready].
type Kind func(options map[string]string) driver.Provider

// Main runs the command that the process's arguments name, and exits. Each of the kinds is also
// a provider of the same name, with no options. Main panics if a name is taken or not fit for a row.
//
// The gateway starts this program again to hold the children that outlive a command, so
// call Main at once, and always with the same kinds.
func Main(kinds map[string]Kind) {
	for name, kind := range kinds {
		config.AddKind(name, kind)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	// A second signal ends this process at once; the keepers then clean up.
	context.AfterFunc(ctx, stop)
	stdout, stderr = newOutlet(ctx, os.Stdout), newOutlet(ctx, os.Stderr) //nolint:forbidigo // These are what the others use.
	suspend.Handle()
	if path, longer := hosts.Path(os.Environ()); longer {
		_ = os.Setenv("PATH", path) // It fails only for a NUL, which no variable holds.
	}
	if dir, err := os.Getwd(); err == nil && os.Getenv("PWD") == "" {
		_ = os.Setenv("PWD", dir) // A host may not pass it on, and it says where the project is.
	}
	a := &app{}
	os.Exit(a.exitCode(a.root().ExecuteContextC(ctx)))
}

// surviveBrokenPipes makes a write to a closed standard output an error, where
// it would otherwise end the process.
func surviveBrokenPipes() { signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) }
