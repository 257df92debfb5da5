package codex_test

import (
	"fmt"

	"github.com/dsh-gateway/dsh-gateway/codex"
)

func ExampleNew() {
	provider := codex.New(codex.Options{})

	// Describe starts no process, so it works before Codex is installed.
	description := provider.Describe([]string{"HOME=/nonexistent"})
	fmt.Println(description.Capabilities.Permissions)
	fmt.Println(description.Tools["apply_patch"])
	// Output:
	// [read-only workspace-write danger-full-access]
	// edit
}
