// Package obstacle reads a command's output for signs that it met one of a child's
// limits. A sandbox tells nobody but the command, so its words are all there is to go by.
package obstacle

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/dsh-gateway/dsh-gateway/internal/core/text"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/paths"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/sandbox"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// Limits are what a child's commands are held to.
type Limits struct {
	Permission driver.Permission
	Network    bool
	// Withheld names the variables that the caller has and the commands lack.
	Withheld []string
	// Workspace is where they start, and Top the checkout or worktree around that.
	Workspace, Top string
	// Rule, unless nil, names the setting that closes a path, or returns "".
	Rule func(path string, write bool) string
}

const (
	// maxPerKind bounds the obstacles of one kind in a result. One cause often has many paths.
	maxPerKind = 3
	maxSubject = 512
	// maxLine is the length past which a line is data, and not a message.
	maxLine = 4 << 10
)

// harmless starts a warning that Go gives, and then goes on, when its module cache is read-only.
const harmless = "go: writing stat cache"

// offline are the words, in lower case, of programs that cannot reach the network.
var offline = []string{
	"network is unreachable", "temporary failure in name resolution", "name or service not known", "nodename nor servname",
	"could not resolve host", "couldn't resolve host", "unknownhostexception", "eai_again", "enotfound ", "enetunreach",
	"couldn't connect to server", "could not connect to server", "connection refused", "econnrefused",
	"socket: operation not permitted", "socketexception: operation not permitted", "connect eperm", "listen eperm",
	"blocked by network allowlist", "deny network-outbound",
}

// Find returns what the output shows. A pipe hides a failure, so the output of a command
// that succeeded counts too, but only in lines that end as the system's errors do.
func (l Limits) Find(output string, failed bool) (found []driver.Obstacle) {
	sandboxed := l.Permission == driver.ReadOnly || l.Permission == driver.WorkspaceWrite
	says := strings.HasSuffix
	if failed {
		says = strings.Contains
	}
	for line := range strings.Lines(output) {
		if len(line) > maxLine {
			continue
		}
		switch lower := strings.ToLower(strings.TrimSpace(line)); {
		case !sandboxed, strings.HasPrefix(lower, harmless):
		case slices.ContainsFunc(offline, func(words string) bool { return says(lower, words) }):
			if !l.Network || l.Permission == driver.ReadOnly {
				found = Add(found, l.network())
			}
		case says(lower, sandbox.Denial):
			found = Add(found, cmp.Or(l.closed(line, true), l.write(pathIn(line))))
		case says(lower, "permission denied"):
			found = Add(found, l.closed(line, false))
		}
		for _, name := range l.Withheld {
			if failed && strings.Contains(line, name) && slices.Contains(word.FindAllString(line, -1), name) {
				found = Add(found, variable(name))
			}
		}
	}
	return found
}

// Add appends an obstacle, unless it is zero, or the list has it, or enough of its kind.
func Add(list []driver.Obstacle, o driver.Obstacle) []driver.Obstacle {
	alike := 0
	for _, known := range list {
		if known.Kind == o.Kind {
			alike++
		}
	}
	if o.Kind == "" || alike == maxPerKind || slices.Contains(list, o) {
		return list
	}
	return append(list, o)
}

var (
	word = regexp.MustCompile(`\w+`)
	// A path is in quotes, or runs up to a colon or a remark if it is absolute or follows a shell's line number.
	path = regexp.MustCompile("(?:^|\\s)(?:['\"`‘]([^'\"`’]+)['\"`’]|(/[^:(]*[^:(\\s])|line \\d+: ([^:]*[./][^:]*):)")
)

// pathIn returns the last path in a line, since the program's own comes first.
func pathIn(line string) string {
	matches := path.FindAllStringSubmatch(line, -1)
	if matches == nil {
		return ""
	}
	last := matches[len(matches)-1]
	return text.Clip(strings.ToValidUTF8(strings.Join(last[1:], ""), "?"), maxSubject)
}

// absolute takes a command to have stayed where it started.
func (l Limits) absolute(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(l.Workspace, path)
}

// closed returns the zero obstacle unless a word of the line is a path that a setting closes.
func (l Limits) closed(line string, write bool) driver.Obstacle {
	words := strings.FieldsFunc(line, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`:,'"‘’()`, r) })
	for _, path := range append([]string{pathIn(line)}, words...) {
		if l.Rule == nil || path == "" || len(path) > maxSubject {
			continue
		}
		if rule := l.Rule(l.absolute(path), write); rule != "" {
			path = strings.ToValidUTF8(path, "?")
			return driver.Obstacle{Kind: "rule", Subject: path, Message: fmt.Sprintf("The sandbox keeps commands from %q because of %s. To allow it, change that rule.", path, rule)}
		}
	}
	return driver.Obstacle{}
}

func (l Limits) write(path string) driver.Obstacle {
	o := driver.Obstacle{Kind: "write", Subject: path, Message: "The sandbox refused a write"}
	if path != "" {
		o.Message += fmt.Sprintf(" to %q", path)
	}
	switch {
	case slices.ContainsFunc(strings.Split(path, "/"), sandbox.NamedGit):
		o.Message += ". It keeps .git read-only, so commit the child's work yourself."
	case l.Permission == driver.ReadOnly:
		o.Option, o.Message = "permission", o.Message+". To allow writing, give the child the permission workspace-write."
	case filepath.IsAbs(path) && paths.Inside(l.Workspace, path), strings.HasPrefix(path, ".claude/"), strings.HasPrefix(path, ".codex/"):
		o.Message += ". It keeps the agents' own settings read-only, so make that change yourself."
	case path != "" && paths.Inside(l.Top, l.absolute(path)) && !paths.Inside(l.Workspace, l.absolute(path)):
		o.Option, o.Message = "cwd", o.Message+". That is outside the child's directory. To allow it, have the child work at the top of the checkout."
	default:
		o.Option, o.Message = "addDirs", o.Message+". To allow it, add its directory to those that the child may write in."
	}
	return o
}

func (l Limits) network() driver.Obstacle {
	o := driver.Obstacle{Kind: "network", Option: "network", Message: "A command could not connect, and the sandbox has no network. To allow it, give the child "}
	if l.Permission == driver.ReadOnly {
		o.Message += "the permission workspace-write and "
	}
	o.Message += "network access."
	return o
}

func variable(name string) driver.Obstacle {
	return driver.Obstacle{
		Kind: "variable", Subject: name, Option: "passEnv",
		Message: "A command that failed names " + name + ", which is withheld from the child as a credential. To allow it, pass that variable.",
	}
}
