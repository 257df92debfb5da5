package codex

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"pgregory.net/rapid"

	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
)

func TestStrictForm(t *testing.T) {
	got, err := json.Marshal(makeStrict([]byte(`{"$schema":"https://json-schema.org/draft/2020-12/schema","type":"object",
		"properties":{"why":{"enum":["a"],"default":"a"},"next":{"$ref":"#","description":"More."},"note":{"type":["string","null"]}},
		"required":["why"]}`)))
	expect.NoError(t, err)
	expect.Equal(t, "strict form", string(got), `{"type":"object","properties":{"why":{"type":"string","enum":["a"]},`+
		`"next":{"anyOf":[{"description":"More.","anyOf":[{"$ref":"#"}]},{"type":"null"}]},"note":{"type":["string","null"]}},`+
		`"required":["why","next","note"],"additionalProperties":false}`)
}

func TestSchemasWithNoStrictForm(t *testing.T) {
	const optional = `{"type":"object","properties":{"x":{"type":"string"}}}`
	for _, property := range []string{
		`true`, `null`, `{}`, `{"type":"object"}`, `{"type":"array"}`, `{"$ref":"#/properties/p"}`,
		`{"type":"object","additionalProperties":{"type":"string"}}`,
		`{"type":"object","properties":{"x":{"type":"string"}},"additionalProperties":true}`,
		`{"type":"object","properties":{"x":{"type":"string"}},"required":["y"]}`,
		`{"type":"object","properties":{"x":{"type":"string"}},"minProperties":1}`,
		`{"type":"array","items":{"type":"string"},"uniqueItems":true}`,
		`{"type":"string","format":"uri"}`, `{"type":"string","pattern":"(?!a)"}`, `{"oneOf":[{"type":"string"}]}`, `{"$ref":"#","required":["p"]}`,
		`{"anyOf":[` + optional + `,` + optional + `]}`,
		strings.Repeat(`{"type":"array","items":`, maxNesting) + `{"type":"string"}` + strings.Repeat(`}`, maxNesting),
	} {
		if makeStrict([]byte(`{"type":"object","properties":{"p":`+property+`}}`)) != nil {
			t.Errorf("%s was made strict", property)
		}
	}
}

// Whatever a model may answer under the strict form is valid for the caller once
// restored, and loses nothing but nulls that the caller would not accept.
func TestStrictAnswersSatisfyTheOriginal(t *testing.T) {
	converted := 0
	rapid.Check(t, func(t *rapid.T) {
		original := drawObject(t, 3)
		original["$defs"] = object{"d": drawObject(t, 0)}
		strict := makeStrict(encode(t, original))
		if strict == nil {
			return
		}
		converted++
		answer := encode(t, drawAnswer(t, strict))
		if err := validate(t, encode(t, strict), answer); err != nil {
			t.Fatalf("%s misses the strict form: %v", answer, err)
		}
		restored := strict.restore(string(answer))
		if valid := validate(t, encode(t, original), answer) == nil; valid != (restored == nil) {
			t.Fatalf("%s is valid: %t, but was restored to %s", answer, valid, restored)
		}
		if restored != nil {
			if err := validate(t, encode(t, original), restored); err != nil {
				t.Fatalf("%s was restored to %s: %v", answer, restored, err)
			}
		}
	})
	if converted == 0 {
		t.Error("no schema had a strict form")
	}
}

// Neither ends if restore tries every alternative and property on every value.
func TestRestoreVisitsEachValueOnce(t *testing.T) {
	const branch = `{"type":"object","properties":{"of":{"anyOf":[{"$ref":"#"},{"$ref":"#"},{"$ref":"#"}]}},"required":["of"]}`
	deep := strings.Repeat(`{"of":`, 60) + "1" + strings.Repeat("}", 60)
	expect.Equal(t, "a recursive union", string(makeStrict([]byte(branch)).restore(deep)), "")

	var properties []string
	for i := range maxProperties - 1 {
		properties = append(properties, fmt.Sprintf(`"%d":{"type":"string"}`, i))
	}
	wide := `{"type":"object","properties":{"all":{"type":"array","items":{"anyOf":[` + strings.Repeat(`{"type":"null"},`, 5000) +
		`{"type":"object","properties":{` + strings.Join(properties, ",") + `}}]}}}}`
	many := `{"all":[` + strings.Repeat("{},", 500_000)
	expect.Equal(t, "a long list was restored", string(makeStrict([]byte(wide)).restore(many+`{"7":null}]}`)) == many+"{}]}", true)
}

func drawObject(t *rapid.T, depth int) object {
	properties, required := object{}, []string{}
	for _, name := range []string{"type", "b", "properties"}[:rapid.IntRange(1, 3).Draw(t, "size")] {
		properties[name] = drawSchema(t, depth)
		if rapid.Bool().Draw(t, "required") {
			required = append(required, name)
		}
	}
	return object{"type": "object", "properties": properties, "required": required}
}

func drawSchema(t *rapid.T, depth int) object {
	leaves := []object{
		{"type": "string"}, {"type": "null"}, {"type": []string{"integer", "null"}}, {"enum": []string{"a", "b"}},
		{"type": []string{"string", "null"}, "enum": []string{"a"}}, {"type": []string{"string", "null"}, "enum": []any{"a", nil}},
	}
	if depth == 0 {
		return maps.Clone(rapid.SampledFrom(leaves).Draw(t, "leaf"))
	}
	switch rapid.IntRange(0, 4).Draw(t, "shape") {
	case 0:
		return drawSchema(t, 0)
	case 1:
		return object{"type": "array", "items": drawSchema(t, depth-1)}
	case 2:
		return object{"anyOf": []object{drawSchema(t, depth-1), drawSchema(t, depth-1)}}
	case 3:
		return object{"$ref": "#/$defs/d", "description": rapid.SampledFrom([]string{"", "Shared."}).Draw(t, "description")}
	}
	return drawObject(t, depth-1)
}

// drawAnswer plays a model under strict mode, which also checks the mode's rules.
func drawAnswer(t *rapid.T, s *schema) any {
	switch {
	case s.target != nil:
		return drawAnswer(t, s.target)
	case s.AnyOf != nil:
		return drawAnswer(t, s.AnyOf[rapid.IntRange(0, len(s.AnyOf)-1).Draw(t, "alternative")])
	case s.Enum != nil:
		return rapid.SampledFrom(s.Enum).Draw(t, "value")
	case s.Items != nil:
		return []any{drawAnswer(t, s.Items), drawAnswer(t, s.Items)}[:rapid.IntRange(0, 2).Draw(t, "length")]
	case s.Properties != nil:
		if *s.AdditionalProperties || !slices.Equal(s.Required, slices.Collect(s.Properties.KeysFromOldest())) {
			t.Fatalf("%s is not strict", encode(t, s))
		}
		members := object{}
		for name, property := range s.Properties.FromOldest() {
			members[name] = drawAnswer(t, property)
		}
		return members
	}
	return object{"string": "text", "integer": 1}[rapid.SampledFrom(s.Type).Draw(t, "type")]
}

func encode(t *rapid.T, value any) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func validate(t *rapid.T, schema, value []byte) error {
	decode := func(data []byte) any {
		decoded, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
		if err != nil {
			t.Fatal(err)
		}
		return decoded
	}
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("schema.json", decode(schema)); err != nil {
		t.Fatal(err)
	}
	return compiler.MustCompile("schema.json").Validate(decode(value))
}
