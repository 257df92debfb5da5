package acp_test

import (
	"fmt"

	"github.com/dsh-gateway/dsh-gateway/acp"
)

func ExampleNew() {
	provider := acp.New(acp.Options{Preset: "opencode"})

	// Describe starts no process, so it works before the agent is installed.
	description := provider.Describe([]string{"PATH=/nonexistent"})
	fmt.Println(description.Unprobed)
	fmt.Println(description.Unready)
	// Output:
	// true
	// opencode: executable file not found in $PATH; install it with `npm install -g opencode-ai`
}
