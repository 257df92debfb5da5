// Package drift lets a test fail when an adapter uses a method, field or value
// that its pinned runtime no longer declares.
//
// What is used comes from the adapter's [Source] or from its traffic, so there is
// no list to keep. What is declared is a [Shape], from a JSON Schema or from typings.
package drift

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"
)

// A Use is the path of a field, as in "item.type", or of a field and one of its
// values, as in "item.type=reasoning". Lists add nothing to a path, and "*" is any
// key of a map. Case does not count in a field's name, as in encoding/json.
type Use = string

// Check fails t for each use that shape lacks. undeclared names those that the
// runtime is known to have beyond its declaration, with all that lies below them.
// Each must still be used and undeclared.
func Check(t testing.TB, what string, shape Shape, uses []Use, undeclared ...Use) {
	t.Helper()
	if len(uses) == 0 {
		t.Errorf("%s: found no use to check", what)
	}
	missing := shape.Missing(uses)
	for _, known := range undeclared {
		before := len(missing)
		missing = slices.DeleteFunc(missing, func(use Use) bool { return within(use, known) })
		if len(missing) == before {
			t.Errorf("%s: %s needs no exception", what, known)
		}
	}
	if len(missing) > 0 {
		t.Errorf("%s: the pinned version does not declare %s", what, strings.Join(missing, ", "))
	}
}

func within(use, field Use) bool {
	rest, ok := strings.CutPrefix(use, field)
	return ok && (rest == "" || rest[0] == '.' || rest[0] == '=')
}

// InJSON returns what a message uses.
func InJSON(message []byte) []Use {
	var value any
	_ = json.Unmarshal(message, &value) // What is not JSON uses nothing.
	return inValue("", value)
}

func inValue(path string, value any) (uses []Use) {
	switch value := value.(type) {
	case string:
		uses = append(uses, path+"="+value)
	case []any:
		for _, element := range value {
			uses = append(uses, inValue(path, element)...)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			field := join(path, strings.ReplaceAll(key, "=", "_"))
			uses = append(append(uses, field), inValue(field, value[key])...)
		}
	}
	return uses
}

func join(path, field string) string { return strings.TrimPrefix(path+"."+field, ".") }
