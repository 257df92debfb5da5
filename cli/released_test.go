package cli

import (
	"fmt"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/dsh-gateway/dsh-gateway/internal/testing/released"
)

func TestReleasedCommands(t *testing.T) {
	var lines []string
	walk((&app{}).root(), func(command *cobra.Command) {
		if command.Hidden {
			return
		}
		lines = append(lines, command.CommandPath())
		command.LocalFlags().VisitAll(func(flag *pflag.Flag) {
			line := fmt.Sprintf("%s --%s %s", command.CommandPath(), flag.Name, flag.Value.Type())
			if lines = append(lines, strings.TrimSpace(line)); flag.Shorthand != "" {
				lines = append(lines, fmt.Sprintf("%s -%s is --%s", command.CommandPath(), flag.Shorthand, flag.Name))
			}
		})
	})
	for meaning, status := range map[string]exit{
		"failed": exitFailed, "bad usage": exitUsage, "refused": exitRefused, "rate limit": exitRateLimit, "timed out": exitTimeout, "aborted": exitAborted,
	} {
		lines = append(lines, fmt.Sprintf("exit %d %s", int(status), meaning))
	}
	released.Hold(t, "commands.txt", lines)
}
