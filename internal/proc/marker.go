package proc

import (
	"os"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/environ"
)

// A Marker tells a gateway which child it was started inside.
type Marker struct {
	// Token proves the claim to the child's owner.
	Token string
	Child string
	// Home is the directory of the store that records the child.
	Home string
}

// Entry returns the marker as a NAME=value entry.
func (m Marker) Entry() string {
	return environ.ChildMarker + "=" + m.Token + ":" + m.Child + ":" + m.Home
}

// FindMarker returns the marker in env. A nil env stands for this process, which
// also answers to the marker of its nearest ancestor: runtimes, and env -i,
// strip variables on the way down.
func FindMarker(env []string) (Marker, bool) {
	value := environ.Get(env, environ.ChildMarker)
	if env == nil {
		value = os.Getenv(environ.ChildMarker)
		for pid := parentOf(listedPID()); value == "" && pid > 0; pid = parentOf(pid) {
			value = environ.Get(environmentOf(pid), environ.ChildMarker)
		}
	}
	token, rest, _ := strings.Cut(value, ":")
	child, home, _ := strings.Cut(rest, ":")
	return Marker{Token: token, Child: child, Home: home}, value != ""
}

// Home returns the gateway's home for a process with this env, which may be nil
// as above. Inside a child it is that child's, whatever was chosen.
func Home(chosen string, env []string) (string, error) {
	if marker, inside := FindMarker(env); inside {
		return marker.Home, nil
	}
	if env == nil {
		env = os.Environ()
	}
	if chosen != "" {
		return environ.Abs(env, chosen)
	}
	return environ.Home(env)
}
