package claudecode

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

const (
	// answerTool is the tool through which the model gives a structured answer.
	answerTool = "StructuredOutput"
	// maxSchemaBytes keeps a schema within the 128 KiB of one program argument.
	maxSchemaBytes = 100 << 10
	// maxExpandedValues bounds a schema with its references written out. Claude Code's
	// own validator follows every way through them, and on a recursive union never ends.
	maxExpandedValues = 100_000
)

// setSchema asks for a structured answer and leaves all judging of it to the seam.
func (p *plan) setSchema(schema json.RawMessage) error {
	var keywords map[string]json.RawMessage
	if err := json.Unmarshal(schema, &keywords); err != nil {
		return fmt.Errorf("the output schema: %w", err)
	}
	// Claude Code knows only draft 7, in which most later schemas mean the same.
	delete(keywords, "$schema")
	keywords["type"] = json.RawMessage(`"object"`)
	p.Options.OutputFormat = object{"type": "json_schema", "schema": keywords}
	// Without this, an answer in text is followed by a reminder and another request.
	p.Hooks["Stop"] = object{"continue": false}
	if len(schema) > maxSchemaBytes || expandsTooFar(schema) {
		p.loosenSchema(schema)
	}
	return nil
}

// expandsTooFar also holds for any reference but to one of the root's definitions.
func expandsTooFar(schema json.RawMessage) bool {
	var root map[string]any
	if json.Unmarshal(schema, &root) != nil {
		return true // It has a number beyond JavaScript's.
	}
	e := expansion{definitions: map[string]any{}}
	for _, keyword := range []string{"$defs", "definitions"} {
		definitions, _ := root[keyword].(map[string]any)
		for name, definition := range definitions {
			e.definitions["#/"+keyword+"/"+name] = definition
		}
		delete(root, keyword)
	}
	return !e.fits(root)
}

type expansion struct {
	definitions map[string]any
	values      int
}

func (e *expansion) fits(value any) bool {
	if e.values++; e.values > maxExpandedValues {
		return false
	}
	if members, ok := value.(map[string]any); ok {
		if reference, ok := members["$ref"].(string); ok && (e.definitions[reference] == nil || !e.fits(e.definitions[reference])) {
			return false
		}
		for _, member := range members {
			if !e.fits(member) {
				return false
			}
		}
	}
	elements, _ := value.([]any)
	return !slices.ContainsFunc(elements, func(element any) bool { return !e.fits(element) })
}

// schemaRejected reports whether Claude Code would not start because its
// validator does not know some keyword of the schema.
func schemaRejected(err error) bool {
	return err != nil && strings.Contains(err.Error(), "--json-schema")
}

// loosenSchema lets the answer tool take any object, and shows the model the
// real schema in its system prompt instead.
func (p *plan) loosenSchema(schema json.RawMessage) {
	p.Options.OutputFormat["schema"] = object{"type": "object", "additionalProperties": true}
	p.Options.SystemPrompt.add("The input of the " + answerTool + " tool must match this JSON Schema:\n" + string(schema))
}
