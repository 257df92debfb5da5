package doctor

import "fmt"

// home has a finding only if there is something to warn of.
func (d Doctor) home() []Check {
	kind := networkFileSystem(d.Home)
	if kind == "" {
		return nil
	}
	return []Check{{"home", Warning, fmt.Sprintf("%s is on a network file system (%s), where the store can be damaged and a live child taken for dead; "+
		"set DSH_GATEWAY_HOME or --home to a directory on a local disk", d.Home, kind)}}
}
