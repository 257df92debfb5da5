package sdkrpc_test

import (
	"fmt"

	"github.com/dsh-gateway/dsh-gateway/sdkrpc"
)

func ExampleNew() {
	pinned := sdkrpc.New(sdkrpc.Options{}).Describe(nil)
	stock := sdkrpc.New(sdkrpc.Options{Command: []string{"dsh", "--profile", "sdk"}}).Describe(nil)

	fmt.Println(pinned.Kind, pinned.Capabilities.Continuable, pinned.Capabilities.Permissions)
	fmt.Println(stock.Kind, stock.Capabilities.Continuable, stock.Capabilities.Permissions)
	// Output:
	// dsh-sdk true [read-only workspace-write danger-full-access]
	// dsh-sdk false []
}
