package claudecode

import (
	"encoding/json"
	"fmt"
	"strings"
)

const (
	// answerTool is the tool through which the model gives a structured answer.
	answerTool = "StructuredOutput"
	// maxSchemaBytes keeps a schema within the 128 KiB of one program argument.
	maxSchemaBytes = 100 << 10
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
	p.Hooks = object{"Stop": object{"continue": false}}
	if len(schema) > maxSchemaBytes {
		p.loosenSchema(schema)
	}
	return nil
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
