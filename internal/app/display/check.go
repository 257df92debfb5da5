package display

import (
	"fmt"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/seam"
)

func checkVerdict(check seam.Verification) string {
	switch {
	case check.Passed:
		return fmt.Sprintf("check %d passed", check.Attempts)
	case check.ExitCode < 0:
		return fmt.Sprintf("check %d was cut short", check.Attempts)
	}
	return fmt.Sprintf("check %d failed", check.Attempts)
}

// CheckOutput returns the last lines that a check printed, indented and safe.
func CheckOutput(check seam.Verification) string {
	lines := strings.Split(check.Output, "\n")
	if excess := len(lines) - maxOutputLines; excess > 0 {
		lines = append([]string{fmt.Sprintf("(%d lines before these; logs has them)", excess)}, lines[excess:]...)
	}
	return "    " + indent(strings.Join(lines, "\n"))
}
