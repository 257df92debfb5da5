package hosts

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tailscale/hujson"
)

const (
	blank = " \t\r\n"
	// maxContainers bounds nesting for the parser of comments, which has no limit.
	maxContainers = 100_000
)

// jsonSyntax puts a new member first, where it changes no other line.
type jsonSyntax struct {
	// comments allows those, and trailing commas.
	comments bool
	// list is set if paths end in an item of a list.
	list bool
}

var hujsonFault = regexp.MustCompile(`^hujson: line (\d+), column \d+: (.*)`)

// parse returns nil for a text that holds no value.
func (j jsonSyntax) parse(text string) (*hujson.Value, error) {
	if !j.comments && strings.Trim(text, blank) != "" {
		if fault, ok := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(text), new(json.RawMessage))); ok {
			return nil, &syntaxError{lineAt(text, int(fault.Offset)-1), fault.Error() + " (this file takes no comments or trailing commas)"}
		}
	} else if strings.Count(text, "[")+strings.Count(text, "{") > maxContainers {
		return nil, fmt.Errorf("it has more than %d objects and lists", maxContainers)
	}
	root, err := hujson.Parse([]byte(text + "\n")) // A comment may end the text.
	if err == nil {
		return &root, nil
	}
	if probe, err := hujson.Parse([]byte(text + "\n0")); err == nil && probe.StartOffset > len(text) {
		return nil, nil
	}
	if match := hujsonFault.FindStringSubmatch(err.Error()); match != nil {
		line, _ := strconv.Atoi(match[1])
		cause, _, _ := strings.Cut(match[2], ": ") // What follows is a piece of the file, maybe a key.
		return nil, &syntaxError{min(line, lineAt(text, len(text))), cause}
	}
	return nil, err
}

// A member is a pair of an object, or an item of a list, which is its own head.
type member struct{ head, value *hujson.Value }

func members(container *hujson.Value) (all []member) {
	switch c := container.Value.(type) {
	case *hujson.Object:
		for i := range c.Members {
			all = append(all, member{&c.Members[i].Name, &c.Members[i].Value})
		}
	case *hujson.Array:
		for i := range c.Elements {
			all = append(all, member{&c.Elements[i], &c.Elements[i]})
		}
	}
	return all
}

// find returns the index of the last member of that name, which is the one that counts.
func find(all []member, name string) int {
	for i, m := range slices.Backward(all) {
		if literal, ok := m.head.Value.(hujson.Literal); ok && literal.Kind() == '"' && literal.String() == name {
			return i
		}
	}
	return -1
}

// walk returns the root and then each value along path, as far as they exist.
func (j jsonSyntax) walk(text string, path []string) (trail []*hujson.Value, _ error) {
	at, err := j.parse(text)
	if at == nil {
		return nil, err
	}
	for depth, name := range path {
		kind, called := hujson.Kind('{'), "an object"
		if j.list && depth == len(path)-1 {
			kind, called = '[', "a list"
		}
		if at.Value.Kind() != kind {
			return nil, &syntaxError{lineAt(text, at.StartOffset), cmp.Or(strings.Join(path[:depth], "."), "the file") + " must be " + called}
		}
		trail = append(trail, at)
		all := members(at)
		i := find(all, name)
		if i < 0 {
			return trail, nil
		}
		at = all[i].value
	}
	return append(trail, at), nil
}

func (j jsonSyntax) get(text string, path []string) (value any, _ error) {
	trail, err := j.walk(text, path)
	if len(trail) <= len(path) {
		return nil, err
	}
	found := trail[len(path)].Clone()
	found.Standardize()
	err = json.Unmarshal(found.Pack(), &value)
	return value, err
}

func (j jsonSyntax) set(text string, path []string, value any) (string, int, error) {
	trail, err := j.walk(text, path)
	switch {
	case err != nil:
		return "", 0, err
	case trail == nil:
		text, made, err := j.set(appendBlock(text, "{}"), path, value)
		return text, made + 1, err
	case len(trail) > len(path):
		old := trail[len(path)]
		return text[:old.StartOffset] + render(value, lineEnd(text)+indentAt(text, old.StartOffset), indentUnit(text)) + text[old.EndOffset:], 0, nil
	}
	depth := len(trail) - 1
	for i := len(path) - 1; i > depth; i-- {
		if j.list && i == len(path)-1 {
			value = []any{value}
		} else {
			value = map[string]any{path[i]: value}
		}
	}
	return insert(text, trail[depth], path[depth], value), len(path) - 1 - depth, nil
}

func insert(text string, container *hujson.Value, name string, value any) string {
	at, unit := container.StartOffset+1, indentUnit(text)
	outer := lineEnd(text) + indentAt(text, container.StartOffset)
	lead, tail := outer+unit, outer
	if all := members(container); all != nil {
		lead, tail = "", ","
		if first := all[0].head; slices.Contains(first.BeforeExtra, '\n') {
			lead = lineEnd(text) + indentAt(text, first.StartOffset)
		}
	}
	entry := render(value, lead, unit)
	if container.Value.Kind() == '{' {
		entry = render(name, "", "") + ": " + entry
	}
	return text[:at] + lead + entry + tail + text[at:]
}

// render writes value with newline between its lines. If that is empty, it is one line.
func render(value any, newline, unit string) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if newline != "" {
		encoder.SetIndent("", unit)
	}
	_ = encoder.Encode(value) // Settings are plain values.
	return strings.ReplaceAll(strings.TrimSpace(text.String()), "\n", newline)
}

func indentAt(text string, offset int) string {
	line := text[strings.LastIndexByte(text[:offset], '\n')+1 : offset]
	return line[:len(line)-len(strings.TrimLeft(line, " \t"))]
}

var firstIndent = regexp.MustCompile(`\n([ \t]+)"`)

func indentUnit(text string) string {
	if match := firstIndent.FindStringSubmatch(text); match != nil {
		return match[1]
	}
	return "  "
}

func (j jsonSyntax) remove(text string, path []string, made int) (string, error) {
	trail, err := j.walk(text, path)
	if len(trail) <= len(path) {
		return text, err
	}
	for depth, name := range slices.Backward(path) {
		container := trail[depth]
		shorter := cutMember(text, container, name)
		inside := shorter[container.StartOffset+1 : container.EndOffset-1-(len(text)-len(shorter))]
		if made--; made < 0 || strings.Trim(inside, blank) != "" {
			return shorter, nil
		}
	}
	return cutBlock(text, trail[0].StartOffset, trail[0].EndOffset), nil
}

// cutMember undoes insert. It also copes with a member that has since been moved
// or given comments, which stay.
func cutMember(text string, container *hujson.Value, name string) string {
	all := members(container)
	i := find(all, name)
	m, comma := all[i], func(m member) int { return m.value.EndOffset + len(m.value.AfterExtra) }
	before, after := text[:m.head.StartOffset], text[m.value.EndOffset:]
	hasComma := text[comma(m)] == ','
	if hasComma {
		after = string(m.value.AfterExtra) + text[comma(m)+1:]
	}
	switch gap := string(m.head.BeforeExtra); {
	case strings.Trim(gap, blank) == "":
		before = strings.TrimSuffix(before, gap)
		if len(all) == 1 {
			after = strings.TrimPrefix(after, lineEnd(text)+indentAt(text, container.StartOffset))
		}
	case strings.HasPrefix(after, lineEnd(text)): // A comment above needs one line ending.
		before = trimLineEnd(strings.TrimRight(before, " \t"))
	}
	if !hasComma && i > 0 {
		before = before[:comma(all[i-1])] + before[comma(all[i-1])+1:]
	}
	return before + after
}
