package preview

import (
	"regexp"
	"strconv"
	"strings"
)

// An Action is what a Change does to its file.
type Action int

// The actions.
const (
	// Other is one that only the heading can tell, such as a move.
	Other Action = iota
	Writes
	Edits
	Deletes
)

// A Change is the part of a preview that is about one file.
type Change struct {
	Action Action
	Path   string
	// Heading is its first line, and Body the rest.
	Heading, Body string
}

var (
	heading = regexp.MustCompile(`^(Write|Edit|Delete) ("(?:[^"\\]|\\.)*"|\S+)(, replacing anything that it holds)?$`)
	actions = map[string]Action{"Write": Writes, "Edit": Edits, "Delete": Deletes}
)

// Read takes a preview apart. Nothing is left out, whoever worded it.
func Read(preview string) (changes []Change) {
	var body strings.Builder
	end := func() {
		if changes != nil {
			changes[len(changes)-1].Body = body.String()
		}
		body.Reset()
	}
	for line := range strings.Lines(preview) {
		if changes != nil && strings.ContainsAny(line[:1], "+- @\\\n") {
			body.WriteString(line)
			continue
		}
		end()
		change := Change{Heading: strings.TrimSuffix(line, "\n")}
		if parts := heading.FindStringSubmatch(change.Heading); parts != nil {
			change.Action, change.Path = actions[parts[1]], parts[2]
			if path, err := strconv.Unquote(parts[2]); err == nil && parts[2][0] == '"' {
				change.Path = path
			}
		}
		changes = append(changes, change)
	}
	end()
	return changes
}
