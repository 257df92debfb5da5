package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dsh-gateway/dsh-gateway/internal/app/display"
	"github.com/dsh-gateway/dsh-gateway/internal/app/workflow"
	"github.com/dsh-gateway/dsh-gateway/internal/core/fault"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/version"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// An exit is the status of a command that has said all there is to say.
type exit int

const (
	exitFailed    exit = 1
	exitUsage     exit = 2
	exitRefused   exit = 3
	exitRateLimit exit = 75
	exitTimeout   exit = 124
	exitAborted   exit = 130
)

func (e exit) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

// exitFor returns nil for a completed turn, unless it is a workflow's and has failures.
func exitFor(result seam.Result) error {
	switch {
	case result.StopReason == seam.Completed && workflow.HasFailures(result):
	case result.StopReason == seam.Completed:
		return nil
	case result.StopReason == seam.Aborted:
		return exitAborted
	case result.Failure == seam.FailureRateLimit:
		return exitRateLimit
	case result.Failure == seam.FailureTimeout:
		return exitTimeout
	}
	return exitFailed
}

func usage(format string, args ...any) error {
	return seam.Errorf(seam.CodeInvalidRequest, format, args...)
}

// exitCode reports a command's error, and returns the process's status.
func (a *app) exitCode(command *cobra.Command, err error) int {
	if status, said := errors.AsType[exit](err); said || err == nil {
		return int(status)
	}
	if !a.parsed {
		problem, suggestions, _ := strings.Cut(err.Error(), "\n")
		err = usage("%s", strings.TrimSpace(fmt.Sprintf("%s; see %s --help\n%s", problem, command.CommandPath(), suggestions)))
		// Parsing may have stopped short of these.
		a.json = slices.ContainsFunc(os.Args, func(arg string) bool {
			flag, value, _ := strings.Cut(arg, "=")
			on, _ := strconv.ParseBool(cmp.Or(value, "true"))
			return on && (flag == "--json" || flag == "--events")
		})
	}
	failure, status := classify(err)
	if a.json {
		_ = printJSON(map[string]any{"error": failure}) // The status tells of it anyway.
	}
	message := failure.Message
	if status == exitRefused {
		message = failure.Error()
	}
	_, _ = fmt.Fprintf(stderr, "%s: %s\n", version.Name, display.Safe(withRemedy(message)))
	return int(status)
}

func classify(err error) (*seam.Error, exit) {
	refusal := fault.Of(err)
	switch {
	case errors.Is(err, errNotRead):
		return refusal, exitAborted
	case errors.Is(err, context.Canceled):
		return &seam.Error{Code: seam.CodeGatewayFailed, Message: "interrupted"}, exitAborted
	case refusal.Code == seam.CodeGatewayFailed:
		return refusal, exitFailed
	case errors.Is(err, context.DeadlineExceeded):
		return refusal, exitTimeout
	case refusal.Code == seam.CodeInvalidRequest:
		return refusal, exitUsage
	case refusal.Code == seam.CodeStartFailed:
		return refusal, exitFailed
	}
	return refusal, exitRefused
}
