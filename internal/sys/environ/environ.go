// Package environ reads environments given as NAME=value lists, and cleans one
// for a child. Nothing here looks at the environment of this process.
package environ

import (
	"errors"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
)

// ChildMarker names the variable that tells a gateway which child it is inside.
const ChildMarker = "DSH_GATEWAY_CHILD"

// Get returns the value of name. As in os/exec, the last entry wins.
func Get(env []string, name string) string {
	for _, entry := range slices.Backward(env) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

// Quote makes a value one word of a shell script.
func Quote(value string) string { return "'" + strings.ReplaceAll(value, "'", `'\''`) + "'" }

// Home returns the gateway's directory for configuration and state.
func Home(env []string) (string, error) {
	if home := Get(env, "DSH_GATEWAY_HOME"); home != "" {
		return Abs(env, home)
	}
	if home := Get(env, "HOME"); home != "" {
		return filepath.Join(home, ".dsh-gateway"), nil
	}
	return "", errors.New("HOME is not set; set it or DSH_GATEWAY_HOME, or pass --home")
}

// Abs makes path absolute. It expands a leading ~, since hosts and
// configuration files pass paths through no shell.
func Abs(env []string, path string) (string, error) {
	return filepath.Abs(ExpandTilde(env, path))
}

// ExpandTilde replaces a leading ~ by env's HOME.
func ExpandTilde(env []string, path string) string {
	if home := Get(env, "HOME"); home != "" && (path == "~" || strings.HasPrefix(path, "~/")) {
		return filepath.Join(home, path[1:])
	}
	return path
}

// Server names the server of an address for a person, without any password in it. If no
// address has been set, that is usual.
func Server(address, usual string) string {
	if address == "" {
		return usual
	}
	if parsed, err := url.Parse(address); err == nil && parsed.Host != "" {
		return "the server " + parsed.Host
	}
	return "a server other than that of " + usual
}
