package scripted

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
)

// notStrict are the keywords that OpenAI's strict mode has no support for.
var notStrict = []string{"allOf", "oneOf", "not", "if", "then", "else", "dependentRequired", "dependentSchemas", "patternProperties"}

// lookaround is not among the documented rules, but users report that it is refused.
var lookaround = regexp.MustCompile(`\(\?<?[=!]`)

// checkStrict applies the rules that OpenAI documents for a schema sent as strict.
func checkStrict(schema json.RawMessage) error {
	var root object
	if json.Unmarshal(schema, &root) != nil || root["type"] != "object" || root["anyOf"] != nil {
		return invalidSchema("#", "the root must be of type object, with no anyOf")
	}
	return checkNode("#", root)
}

func checkNode(at string, value any) error {
	node, _ := value.(object)
	has := func(keyword string) bool { _, ok := node[keyword]; return ok }
	if i := slices.IndexFunc(notStrict, has); i >= 0 {
		return invalidSchema(at, notStrict[i]+" is not permitted")
	}
	if !slices.ContainsFunc([]string{"type", "anyOf", "$ref", "enum", "const"}, has) {
		return invalidSchema(at, "a schema must have a type")
	}
	if pattern, _ := node["pattern"].(string); lookaround.MatchString(pattern) {
		return invalidSchema(at, "a pattern must have no lookaround")
	}
	if hasType(node, "array") && !has("items") {
		return invalidSchema(at, "an array must have items")
	}
	if hasType(node, "object") {
		if err := checkClosed(at, node); err != nil {
			return err
		}
	}
	below := subschemas(node)
	for _, path := range slices.Sorted(maps.Keys(below)) {
		if err := checkNode(at+"/"+path, below[path]); err != nil {
			return err
		}
	}
	return nil
}

func checkClosed(at string, node object) error {
	if open, ok := node["additionalProperties"].(bool); open || !ok {
		return invalidSchema(at, "additionalProperties must be given and be false")
	}
	properties, _ := node["properties"].(object)
	required, _ := node["required"].([]any)
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		if !slices.Contains(required, any(name)) {
			return invalidSchema(at, "required must list every property, and lacks "+name)
		}
	}
	return nil
}

func hasType(node object, name string) bool {
	types, _ := node["type"].([]any)
	return node["type"] == name || slices.Contains(types, any(name))
}

func subschemas(node object) object {
	below := object{}
	for _, keyword := range []string{"properties", "$defs", "definitions"} {
		named, _ := node[keyword].(object)
		for name, schema := range named {
			below[keyword+"/"+name] = schema
		}
	}
	choices, _ := node["anyOf"].([]any)
	for i, schema := range choices {
		below[fmt.Sprint("anyOf/", i)] = schema
	}
	if items, ok := node["items"]; ok {
		below["items"] = items
	}
	return below
}

func invalidSchema(at, problem string) error {
	return fmt.Errorf("invalid schema for a strict response format: at %s, %s", at, problem)
}
