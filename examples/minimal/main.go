// Minimal is the dsh-gateway command with one more provider, that of the guide "Add a backend".
// Its model is the one at DEEPSEEK_BASE_URL, and its commands have no sandbox.
package main

import (
	"github.com/dsh-gateway/dsh-gateway/cli"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

func main() {
	cli.Main(map[string]cli.Kind{
		"minimal": func(map[string]string) driver.Provider { return provider{} },
	})
}
