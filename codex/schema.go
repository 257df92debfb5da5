package codex

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	orderedmap "github.com/pb33f/ordered-map/v2"
)

// A schema is a JSON Schema within the vocabulary of OpenAI's strict mode,
// which Codex always asks for. Decoding fails on any other keyword.
type schema struct {
	Type        types              `json:"type,omitempty"`
	Title       string             `json:"title,omitempty"`
	Description string             `json:"description,omitempty"`
	Ref         string             `json:"$ref,omitempty"`
	AnyOf       []*schema          `json:"anyOf,omitempty"`
	Defs        map[string]*schema `json:"$defs,omitempty"`
	Definitions map[string]*schema `json:"definitions,omitempty"`

	// The order matters: a model writes the properties as they are listed.
	Properties           *orderedmap.OrderedMap[string, *schema] `json:"properties,omitempty"`
	Required             []string                                `json:"required,omitzero"`
	AdditionalProperties *bool                                   `json:"additionalProperties,omitempty"`
	Items                *schema                                 `json:"items,omitempty"`

	Enum             []json.RawMessage `json:"enum,omitzero"`
	Const            json.RawMessage   `json:"const,omitempty"`
	Pattern          string            `json:"pattern,omitempty"`
	Format           string            `json:"format,omitempty"`
	MinLength        json.Number       `json:"minLength,omitempty"`
	MaxLength        json.Number       `json:"maxLength,omitempty"`
	Minimum          json.Number       `json:"minimum,omitempty"`
	Maximum          json.Number       `json:"maximum,omitempty"`
	ExclusiveMinimum json.Number       `json:"exclusiveMinimum,omitempty"`
	ExclusiveMaximum json.Number       `json:"exclusiveMaximum,omitempty"`
	MultipleOf       json.Number       `json:"multipleOf,omitempty"`
	MinItems         json.Number       `json:"minItems,omitempty"`
	MaxItems         json.Number       `json:"maxItems,omitempty"`

	// padded marks a property whose null stands for its absence.
	padded bool
	// target is what Ref names.
	target *schema
	// container is the alternative that an object or array takes. Where there are
	// several, a strict form has no padding, so any will do.
	container *schema
}

func (s *schema) UnmarshalJSON(data []byte) error {
	type keywords schema
	annotated := struct {
		*keywords
		// These constrain nothing, and are left out.
		Dialect  any `json:"$schema"`
		Comment  any `json:"$comment"`
		Default  any `json:"default"`
		Examples any `json:"examples"`
	}{keywords: (*keywords)(s)}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	return decoder.Decode(&annotated)
}

// types is the keyword "type": one name or a list.
type types []string

func (t *types) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		data = slices.Concat([]byte("["), data, []byte("]"))
	}
	return json.Unmarshal(data, (*[]string)(t))
}

func (t types) MarshalJSON() ([]byte, error) {
	if len(t) == 1 {
		return json.Marshal(t[0])
	}
	return json.Marshal([]string(t))
}

func (t types) has(name string) bool { return slices.Contains(t, name) }

// restore removes the nulls that stand for absent properties. It returns nil if
// there are none, or if the answer is not JSON.
func (s *schema) restore(answer string) json.RawMessage {
	decoder := json.NewDecoder(strings.NewReader(answer))
	decoder.UseNumber()
	var value any
	if !json.Valid([]byte(answer)) || decoder.Decode(&value) != nil || !s.dropPadding(value) {
		return nil
	}
	restored, _ := json.Marshal(value) // It has just been decoded.
	return restored
}

// dropPadding visits each value once, however many alternatives and properties s has.
func (s *schema) dropPadding(value any) (dropped bool) {
	if next := cmp.Or(s.target, s.container); next != nil {
		return next.dropPadding(value)
	}
	if elements, ok := value.([]any); ok && s.Items != nil {
		for _, element := range elements {
			dropped = s.Items.dropPadding(element) || dropped
		}
	}
	if members, ok := value.(map[string]any); ok && s.Properties != nil {
		for name, member := range members {
			switch property := s.Properties.Value(name); {
			case property == nil:
			case member == nil && property.padded:
				delete(members, name)
				dropped = true
			default:
				dropped = property.dropPadding(member) || dropped
			}
		}
	}
	return dropped
}
