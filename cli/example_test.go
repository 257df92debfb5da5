package cli_test

import (
	"github.com/dsh-gateway/dsh-gateway/acp"
	"github.com/dsh-gateway/dsh-gateway/cli"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// This program is dsh-gateway with one more provider, as in "run -p in-house".
func ExampleMain() {
	cli.Main(map[string]cli.Kind{
		"in-house": func(options map[string]string) driver.Provider {
			return acp.New(acp.Options{Command: []string{"in-house-agent", "--team=" + options["team"]}})
		},
	})
}
