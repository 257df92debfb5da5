package proc

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
)

// A Marker tells a gateway which child it was started inside.
type Marker struct {
	// Token proves the claim to the child's owner.
	Token string
	Child string
	// Home is the directory of the store that records the child.
	Home string
	// Uncounted is set if the child may have sub-agents that the gateway does not count.
	Uncounted bool
}

// Entry returns the marker as a NAME=value entry.
func (m Marker) Entry() string {
	return environ.ChildMarker + "=" + strings.Join([]string{m.Token, m.Child, strconv.FormatBool(m.Uncounted), m.Home}, ":")
}

// FindMarker returns the marker in env. A nil env stands for this process, which
// also answers to the marker of its nearest ancestor: runtimes, and env -i,
// strip variables on the way down.
func FindMarker(env []string) (Marker, bool) {
	value := environ.Get(env, environ.ChildMarker)
	if env == nil {
		if value = os.Getenv(environ.ChildMarker); value == "" {
			value = ancestorsMarker()
		}
	}
	return parseMarker(value)
}

// ancestorsMarker looks once, so that a process is still inside its child when an ancestor has left.
var ancestorsMarker = sync.OnceValue(func() (value string) {
	for pid := parentOf(listedPID()); value == "" && pid > 0; pid = parentOf(pid) {
		value = environ.Get(environmentOf(pid), environ.ChildMarker)
	}
	return value
})

// Kept reports whether a keeper still runs a program of this child of the store in
// home. It looks at every process, so it is for when the child's lease has been deleted.
func Kept(home, child string) bool {
	dir, _ := os.Stat(home) // If it is gone, nothing is the same file.
	for _, siblings := range childrenByParent() {
		for _, pid := range slices.DeleteFunc(siblings, func(pid int) bool { return !isKeeper(pid) }) {
			if marker, _ := parseMarker(environ.Get(environmentOf(pid), environ.ChildMarker)); marker.Child == child {
				if theirs, _ := os.Stat(marker.Home); os.SameFile(dir, theirs) {
					return true
				}
			}
		}
	}
	return false
}

func parseMarker(value string) (Marker, bool) {
	fields := append(strings.SplitN(value, ":", 4), "", "", "")
	return Marker{Token: fields[0], Child: fields[1], Uncounted: fields[2] == "true", Home: fields[3]}, value != ""
}

const (
	// doorsVariable counts the doors that a process is below.
	doorsVariable = "DSH_GATEWAY_DOORS"
	maxDoors      = 3
)

// DoorEnv returns the environment for a door whose sessions are roots, and whether
// it is inside a child. It may be that child's runtime, and is then like any agent
// with sub-agents of its own. Where depth is counted, the environment is nil, so
// that the door finds the marker and refuses.
func DoorEnv() (env []string, inside bool, err error) {
	above, _ := strconv.Atoi(os.Getenv(doorsVariable))
	if above >= maxDoors {
		return nil, true, fmt.Errorf("this door was started below %d others; check for a provider whose command serves that same provider", above)
	}
	marker, inside := FindMarker(nil)
	if inside && !marker.Uncounted {
		return nil, true, nil
	}
	return append(os.Environ(), environ.ChildMarker+"=", doorsVariable+"="+strconv.Itoa(above+1)), inside, nil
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
