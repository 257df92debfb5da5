// Dsh-gateway delegates work to coding agents, and lets them delegate to each
// other. Run it with --help for its commands; docs/reference/commands.md is the reference.
package main

import "github.com/dsh-gateway/dsh-gateway/cli"

func main() { cli.Main(nil) }
