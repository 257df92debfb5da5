// Package version names this build of the gateway to its users and its peers.
package version

import (
	"runtime/debug"
	"slices"
)

// Name is the product's name on every wire.
const Name = "dsh-gateway"

const module = "github.com/dsh-gateway/dsh-gateway"

// String returns the module's version, or "devel" if the build recorded none.
func String() string {
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, dependency := range slices.Concat(build.Deps, []*debug.Module{&build.Main}) {
			if dependency.Path == module && dependency.Version != "" && dependency.Version != "(devel)" {
				return dependency.Version
			}
		}
	}
	return "devel"
}
