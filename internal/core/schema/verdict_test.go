package schema

import (
	"bytes"
	"encoding/json"
	"errors"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"pgregory.net/rapid"
)

type object = map[string]any

func TestGuardsChangeNoVerdict(t *testing.T) { rapid.Check(t, agreesWithTheBareLibrary) }

func FuzzVerdict(f *testing.F) { f.Fuzz(rapid.MakeFuzz(agreesWithTheBareLibrary)) }

func agreesWithTheBareLibrary(t *rapid.T) {
	inner := drawSchema(t, 1)
	inner["$id"], inner["$dynamicAnchor"] = "inner", "node"
	root := object{
		"$schema": pick(t, jsonschema.Draft2020, jsonschema.Draft2020, jsonschema.Draft2019, jsonschema.Draft7).String(),
		"$id":     "mem:///root", "$dynamicAnchor": "node", "type": "object",
		"properties": object{"a": drawSchema(t, 3)}, "definitions": object{"shared": drawSchema(t, 2), "inner": inner},
	}
	if root["$schema"] == jsonschema.Draft2019.String() {
		root["$recursiveAnchor"], inner["$recursiveAnchor"] = true, true
	}
	source, document := encode(t, root)
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource(schemaAddress, document); err != nil {
		t.Fatal(err)
	}
	bare, bareErr := compiler.Compile(schemaAddress)
	guarded, err := Compile(source)
	if (err == nil) != (bareErr == nil) {
		t.Fatalf("%s: got %v, want %v", source, err, bareErr)
	}
	if err != nil {
		t.Skip("not a schema of its draft")
	}
	for range 10 {
		answer, value := encode(t, object{"a": drawValue(t, 3)})
		_, err := guarded.Accept(t.Context(), answer)
		if want := bare.Validate(value); (err == nil) != (want == nil) || errors.Is(err, ErrUnchecked) || err != nil && err.Error() == "" {
			t.Fatalf("%s on %s: got %v, want %v", source, answer, err, want)
		}
	}
}

func pick[T any](t *rapid.T, choices ...T) T { return rapid.SampledFrom(choices).Draw(t, "choice") }

func drawSchema(t *rapid.T, depth int) object {
	s := object{}
	below := func() any {
		if rapid.IntRange(0, 5).Draw(t, "shape") == 0 {
			return pick(t, true, false)
		}
		return drawSchema(t, depth-1)
	}
	for range rapid.IntRange(1, 3).Draw(t, "keywords") {
		switch kind := rapid.IntRange(0, min(depth*6, 5)).Draw(t, "kind"); kind {
		case 0:
			keyword := pick(t, [][2]any{
				{"type", "object"}, {"type", []string{"array", "integer"}}, {"required", []string{"a"}}, {"uniqueItems", true},
				{"minimum", 0}, {"pattern", `^a\b`}, {"enum", []any{1, "a", []any{}}}, {"unevaluatedProperties", false}, {"unevaluatedItems", false},
				{"$ref", "root"}, {"$ref", "root#/definitions/shared"}, {"$ref", "inner"}, {"$dynamicRef", "#node"}, {"$recursiveRef", "#"},
				// Enough steps for a verdict to be remembered.
				{"allOf", json.RawMessage("[" + repeated(minRememberedSteps, "true") + "]")},
			}...)
			s[keyword[0].(string)] = keyword[1]
		case 1, 2:
			s[pick(t, "anyOf", "oneOf", "allOf", "prefixItems")] = []any{below(), below()}
		case 3:
			s[pick(t, "properties", "patternProperties", "dependentSchemas")] = object{pick(t, "a", "b"): below()}
		case 4:
			s[pick(t, "items", "additionalProperties", "not", "contains", "propertyNames", "unevaluatedProperties", "unevaluatedItems")] = below()
		case 5:
			s["if"], s[pick(t, "then", "else")] = below(), below()
		}
	}
	return s
}

func drawValue(t *rapid.T, depth int) any {
	switch rapid.IntRange(0, min(depth*4, 4)).Draw(t, "value") {
	case 1:
		return []any{drawValue(t, depth-1), drawValue(t, depth-1)}
	case 2:
		return object{pick(t, "a", "b"): drawValue(t, depth-1)}
	case 3:
		return object{"a": drawValue(t, depth-1), "b": drawValue(t, depth-1)}
	}
	return json.RawMessage(pick(t, "1", "1.0", "-1", "0.5", `"a"`, `"ab"`, `"1"`, "null", "true", "[]", "{}"))
}

func encode(t *rapid.T, value any) (text []byte, decoded any) {
	text, err := json.Marshal(value)
	if err == nil {
		decoded, err = jsonschema.UnmarshalJSON(bytes.NewReader(text))
	}
	if err != nil {
		t.Fatal(err)
	}
	return text, decoded
}
