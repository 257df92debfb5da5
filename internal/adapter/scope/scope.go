// Package scope words the Scope of an Approval.
package scope

import (
	"fmt"
	"slices"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/paths"
)

// Edits is that of any change to what these files hold. A link stands for where it leads now.
func Edits(files ...string) string {
	if len(files) == 0 {
		return ""
	}
	targets := make([]string, len(files))
	for i, file := range files {
		targets[i] = paths.Resolve(file)
	}
	slices.Sort(targets)
	return fmt.Sprintf("edit %q", slices.Compact(targets))
}

// Command is that of exactly this command. conditions are all else that decides what it could do.
func Command(command string, conditions ...string) string {
	if command == "" {
		return ""
	}
	return fmt.Sprintf("run %q %q", command, conditions)
}
