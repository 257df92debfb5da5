package codex

import (
	"encoding/json"
	"reflect"
	"regexp/syntax"
	"slices"
	"strings"

	orderedmap "github.com/pb33f/ordered-map/v2"
)

// The limits that OpenAI documents for a strict schema.
const (
	maxNesting    = 10
	maxProperties = 5000
	maxEnumValues = 1000
)

var strictFormats = []string{"", "date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid"}

// isStrictPattern keeps to the syntax of engines that do not backtrack, since OpenAI
// refuses a request whose schema has a lookaround.
func isStrictPattern(pattern string) bool {
	_, err := syntax.Parse(pattern, syntax.Perl)
	return err == nil
}

// makeStrict returns the strict form of a schema, or nil if it has none. Every
// answer that matches it matches the original, after restore.
func makeStrict(original json.RawMessage) *schema {
	root := new(schema)
	if json.Unmarshal(original, root) != nil || !slices.Equal(root.Type, types{"object"}) {
		return nil
	}
	c := converter{root: root}
	if !c.check(root, 0) || c.properties > maxProperties || c.enumValues > maxEnumValues {
		return nil
	}
	padded := false
	for _, s := range c.objects {
		padded = s.requireAll() || padded
	}
	if padded && c.ambiguous {
		return nil
	}
	return root
}

// A converter surveys a schema for what strict mode cannot express.
type converter struct {
	root                   *schema
	objects                []*schema
	properties, enumValues int
	// ambiguous means that restore could not tell which alternative a value took.
	ambiguous bool
}

func (c *converter) check(s *schema, depth int) bool {
	if s == nil || depth > maxNesting || !slices.Contains(strictFormats, s.Format) || !isStrictPattern(s.Pattern) {
		return false
	}
	for _, defs := range []map[string]*schema{s.Defs, s.Definitions} {
		for _, def := range defs {
			if s != c.root || !c.check(def, depth) {
				return false
			}
		}
	}
	switch {
	case s.Ref != "":
		return c.checkRef(s)
	case s.AnyOf != nil:
		return c.checkAlternatives(s, depth)
	}
	c.enumValues += len(s.Enum)
	if len(s.Type) == 0 && s.listsOnlyStrings() {
		s.Type = types{"string"}
	}
	isObject, isArray := s.Type.has("object"), s.Type.has("array")
	switch {
	case len(s.Type) == 0, (isObject || isArray) && (s.Enum != nil || s.Const != nil):
		return false
	case !isObject && (s.Properties != nil || s.Required != nil || s.AdditionalProperties != nil), !isArray && s.Items != nil:
		return false
	}
	return (!isArray || c.check(s.Items, depth+1)) && (!isObject || c.checkObject(s, depth))
}

func (c *converter) checkRef(s *schema) bool {
	if s.Ref == "#" {
		s.target = c.root
	} else if name, ok := strings.CutPrefix(s.Ref, "#/$defs/"); ok {
		s.target = c.root.Defs[name]
	} else if name, ok := strings.CutPrefix(s.Ref, "#/definitions/"); ok {
		s.target = c.root.Definitions[name]
	}
	// A target with a type of its own rules out a cycle of bare references.
	if s.target == nil || s.target.Ref != "" || s.target.AnyOf != nil || !s.addsNothingTo(schema{Ref: s.Ref}) {
		return false
	}
	if s.Title != "" || s.Description != "" { // Nothing may stand beside a $ref.
		bare := &schema{Ref: s.Ref, target: s.target}
		*s = schema{Title: s.Title, Description: s.Description, AnyOf: []*schema{bare}, container: bare}
	}
	return true
}

func (c *converter) checkAlternatives(s *schema, depth int) bool {
	containers := 0
	for _, alternative := range s.AnyOf {
		if !c.check(alternative, depth) {
			return false
		}
		if t := alternative.Type; len(t) == 0 || t.has("object") || t.has("array") {
			s.container = alternative
			containers++
		}
	}
	c.ambiguous = c.ambiguous || containers > 1
	return s.addsNothingTo(schema{AnyOf: s.AnyOf, container: s.container})
}

// checkObject refuses an object that is meant to hold undeclared properties.
func (c *converter) checkObject(s *schema, depth int) bool {
	if s.Properties == nil {
		s.Properties = orderedmap.New[string, *schema]()
	}
	open := s.Properties.Len() == 0
	if s.AdditionalProperties != nil {
		open = *s.AdditionalProperties
	}
	if open || slices.ContainsFunc(s.Required, func(name string) bool { return s.Properties.Value(name) == nil }) {
		return false
	}
	c.objects, c.properties = append(c.objects, s), c.properties+s.Properties.Len()
	for property := range s.Properties.ValuesFromOldest() {
		if !c.check(property, depth+1) {
			return false
		}
	}
	return true
}

// addsNothingTo reports whether s has only the constraints of bare.
func (s *schema) addsNothingTo(bare schema) bool {
	bare.Title, bare.Description, bare.target = s.Title, s.Description, s.target
	return reflect.DeepEqual(*s, bare)
}

func (s *schema) listsOnlyStrings() bool {
	values := s.Enum
	if s.Const != nil {
		values = []json.RawMessage{s.Const}
	}
	return len(values) > 0 && !slices.ContainsFunc(values, func(value json.RawMessage) bool { return value[0] != '"' })
}

// requireAll closes an object and requires each of its properties. It reports
// whether any had to be made nullable for that.
func (s *schema) requireAll() (padded bool) {
	required := []string{}
	for pair := s.Properties.Oldest(); pair != nil; pair = pair.Next() {
		if !slices.Contains(s.Required, pair.Key) && !pair.Value.admitsNull() {
			pair.Value = &schema{AnyOf: []*schema{pair.Value, {Type: types{"null"}}}, padded: true, container: pair.Value}
			padded = true
		}
		required = append(required, pair.Key)
	}
	s.Required, s.AdditionalProperties = required, new(false)
	return padded
}

func (s *schema) admitsNull() bool {
	isNull := func(value json.RawMessage) bool { return string(value) == "null" }
	switch {
	case s.target != nil:
		return s.target.admitsNull()
	case s.AnyOf != nil:
		return slices.ContainsFunc(s.AnyOf, (*schema).admitsNull)
	}
	return s.Type.has("null") && (s.Enum == nil || slices.ContainsFunc(s.Enum, isNull)) && (s.Const == nil || isNull(s.Const))
}
