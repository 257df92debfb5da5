package drift

import (
	"slices"
	"testing"
)

func TestEachKindOfLossIsFound(t *testing.T) {
	shape := parseSchema(t, []byte(`{
		"properties": {"items": {"items": {"$ref": "#/$defs/item"}}, "byName": {"additionalProperties": {"$ref": "#/$defs/item"}}, "free": true},
		"$defs": {"item": {"oneOf": [
			{"properties": {"type": {"const": "a"}, "text": {"type": "string"}}},
			{"properties": {"type": {"enum": ["b"]}}, "additionalProperties": true},
			{"$ref": "#/$defs/item"}
		]}}}`))
	uses := InJSON([]byte(`{"Items": [{"type": "a", "text": "any"}, {"type": "c", "size": 1}], "byName": {"x": {"type": "b", "text": {"y": 1}}}, "free": {"z": "z"}, "gone": null}`))
	if got, want := shape.Missing(uses), []Use{"Items.size", "Items.type=c", "byName.x.text.y", "gone"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestUsesComeFromTheSource(t *testing.T) {
	t.Chdir("testdata")
	source := ReadSource(t)
	for _, c := range [][2][]string{
		{source.Type("event"), {"Kind", "Kind=a", "Kind=b", "by_name", "by_name.*.Size"}},
		{source.Values("method", "handle"), {"ping"}},
		{source.Calls()["second"], {"ID"}},
	} {
		if !slices.Equal(c[0], c[1]) {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}
