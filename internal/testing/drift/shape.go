package drift

import (
	"encoding/json"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
)

type node = map[string]any

// A Shape is the union of some parts of a JSON Schema.
type Shape struct {
	document node
	variants []node
}

// ReadSchema returns the root of the JSON Schema in a file.
func ReadSchema(t testing.TB, path string) Shape {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return parseSchema(t, data)
}

func parseSchema(t testing.TB, data []byte) Shape {
	t.Helper()
	var s Shape
	if err := json.Unmarshal(data, &s.document); err != nil {
		t.Fatal(err)
	}
	return s.of(s.document)
}

// Ref returns the union of the parts of the document at these JSON pointers.
func (s Shape) Ref(pointers ...string) Shape {
	var parts []any
	for _, pointer := range pointers {
		parts = append(parts, node{"$ref": pointer})
	}
	return s.of(parts...)
}

// of flattens references, unions and lists.
func (s Shape) of(parts ...any) Shape {
	flat, seen := Shape{document: s.document}, map[string]bool{}
	for ; len(parts) > 0; parts = parts[1:] {
		part, ok := parts[0].(node)
		if parts[0] == true {
			part = node{}
		} else if !ok {
			continue
		}
		before := len(parts)
		if pointer, ok := part["$ref"].(string); ok {
			if !seen[pointer] {
				seen[pointer], parts = true, append(parts, s.resolve(pointer))
			}
			continue
		}
		for _, keyword := range []string{"oneOf", "anyOf", "allOf"} {
			variants, _ := part[keyword].([]any)
			parts = append(parts, variants...)
		}
		if items := part["items"]; items != nil {
			parts = append(parts, items)
		}
		if len(parts) == before || part["properties"] != nil {
			flat.variants = append(flat.variants, part)
		}
	}
	return flat
}

func (s Shape) resolve(pointer string) any {
	var at any = s.document
	for _, name := range strings.Split(pointer, "/")[1:] {
		parent, _ := at.(node)
		at = parent[name]
	}
	return at
}

// Fields lists the fields of all the variants.
func (s Shape) Fields() (names []string) {
	for _, variant := range s.variants {
		properties, _ := variant["properties"].(node)
		names = slices.AppendSeq(names, maps.Keys(properties))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Field returns the shape of the named fields. A variant that takes any field
// counts only if none names its own, or it would hide every loss.
func (s Shape) Field(names ...string) Shape {
	var named, others []any
	closed := false
	for _, variant := range s.variants {
		properties, _ := variant["properties"].(node)
		closed = closed || len(properties) > 0
		for key, property := range properties {
			if slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, key) }) {
				named = append(named, property)
			}
		}
		if rest := variant["additionalProperties"]; rest != nil {
			others = append(others, rest)
		} else if variant["type"] == nil && variant["const"] == nil && variant["enum"] == nil {
			others = append(others, true)
		}
	}
	if closed {
		return s.of(named...)
	}
	return s.of(others...)
}

// Values lists the strings that the variants name.
func (s Shape) Values() (values []string) {
	for _, variant := range s.variants {
		listed, _ := variant["enum"].([]any)
		for _, value := range append([]any{variant["const"]}, listed...) {
			if text, ok := value.(string); ok {
				values = append(values, text)
			}
		}
	}
	return values
}

// Where keeps the variants whose field has one of these values.
func (s Shape) Where(field string, values ...string) Shape {
	s.variants = slices.DeleteFunc(slices.Clone(s.variants), func(variant node) bool {
		return !slices.ContainsFunc(s.of(variant).Field(field).Values(), func(value string) bool { return slices.Contains(values, value) })
	})
	return s
}

// Missing returns the uses that s does not declare. A field that lists no values
// takes any.
func (s Shape) Missing(uses []Use) []Use {
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(uses))), func(use Use) bool {
		path, value, hasValue := strings.Cut(use, "=")
		at := s
		for name := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '.' }) {
			at = at.Field(name)
		}
		values := at.Values()
		return len(at.variants) > 0 && (!hasValue || values == nil || slices.Contains(values, value))
	})
}

// Uses returns all that s declares, for one that describes what an adapter
// expects. It panics if s contains itself.
func (s Shape) Uses() []Use { return s.uses("") }

func (s Shape) uses(path string) (uses []Use) {
	if strings.Count(path, ".") > 20 {
		panic("drift: a shape contains itself, at " + path)
	}
	for _, value := range s.Values() {
		uses = append(uses, path+"="+value)
	}
	for _, name := range s.Fields() {
		uses = append(append(uses, join(path, name)), s.Field(name).uses(join(path, name))...)
	}
	return uses
}

// Refs lists the pointers that the named field of the variants refers to.
func (s Shape) Refs(field string) (pointers []string) {
	for _, variant := range s.variants {
		properties, _ := variant["properties"].(node)
		property, _ := properties[field].(node)
		if pointer, ok := property["$ref"].(string); ok {
			pointers = append(pointers, pointer)
		}
	}
	return pointers
}

// Annotations lists the values that the document's definitions give to a keyword.
func (s Shape) Annotations(keyword string) (values []string) {
	definitions, _ := s.document["$defs"].(node)
	for _, definition := range definitions {
		keywords, _ := definition.(node)
		if value, ok := keywords[keyword].(string); ok {
			values = append(values, value)
		}
	}
	return values
}
