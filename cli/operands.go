package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
)

const needsID = "give the id of a child, which dsh-gateway ls lists"

// missingOperand says what to give, by the operand's name in a usage line.
var missingOperand = map[string]string{
	"ID":        needsID,
	"ID...":     needsID,
	"REQUEST":   "give the id of a request, which dsh-gateway approvals lists",
	"RUN":       "give the id of a run, which dsh-gateway ls lists",
	"FILE|NAME": "give a script's file, or a name that dsh-gateway workflow ls lists",
}

// asInUsage checks the arguments of a command whose usage line has only operands.
func asInUsage(command *cobra.Command, args []string) error {
	operands := strings.Fields(command.Use)[1:]
	last := operands[len(operands)-1]
	switch {
	case len(args) == 0 && !strings.HasPrefix(operands[0], "["):
		return errors.New(missingOperand[operands[0]])
	case len(args) <= len(operands) || strings.HasSuffix(last, "..."):
		return nil
	case last == "[TEXT]":
		return errors.New("the text is one argument, so put it in quotes")
	}
	return fmt.Errorf("%s takes one argument, so leave out %q", command.Name(), args[len(operands)])
}

func noOperands(command *cobra.Command, args []string) error {
	switch {
	case len(args) == 0:
		return nil
	case !command.HasSubCommands():
		return fmt.Errorf("%s takes only flags, so leave out %q", command.Name(), args[0])
	}
	var names []string
	for _, sub := range command.Commands() {
		names = append(names, sub.Name())
	}
	return fmt.Errorf("%s has no command %q; its commands are: %s", command.Name(), args[0], strings.Join(names, ", "))
}
