package claudecode_test

import (
	"fmt"

	"github.com/dsh-gateway/dsh-gateway/claudecode"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// Pass the backend to [seam.Service.Register], and name it in a request.
func ExampleNew() {
	backend := seam.Backend{Name: "reviewer", Provider: claudecode.New(claudecode.Options{}), Model: "opus"}

	description := backend.Provider.Describe(nil)
	fmt.Println(description.Kind, description.Capabilities.Permissions)
	// Output: claude-code [read-only workspace-write danger-full-access]
}
