package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/dsh-gateway/dsh-gateway/internal/testing/released"
)

func TestReleasedCommands(t *testing.T) {
	var lines []string
	program := root()
	for _, command := range append(program.Commands(), program) {
		lines = append(lines, command.CommandPath())
		command.LocalFlags().VisitAll(func(flag *pflag.Flag) {
			lines = append(lines, fmt.Sprintf("%s --%s %s", command.CommandPath(), flag.Name, flag.Value.Type()))
		})
	}
	released.Hold(t, "fleet.txt", lines)
}

// Each of these fails before any server is dialled.
func TestAMistakeIsToldItsRemedy(t *testing.T) {
	for line, want := range map[string]string{
		"wroker":                         "see dsh-fleet --help\n\nDid you mean this?\n\tworker",
		"help wroker":                    "Did you mean this?\n\tworker",
		"worker --slot 2":                "unknown flag: --slot; see dsh-fleet worker --help",
		"worker --slots 0":               "must be at least 1",
		"worker --gateway /no/such/file": "name it with --gateway",
		"dev --address here":             "such as 127.0.0.1:7233",
	} {
		if err := execute(t.Context(), strings.Fields(line)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", line, err, want)
		}
	}
}
