// Package schema judges answers by the JSON Schema that a caller asked for.
package schema

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// Limits on an output schema.
const (
	maxSchemaBytes   = 256 << 10
	maxSchemaNesting = 64
)

const schemaAddress = "mem:///schema.json"

// A Schema judges answers by the caller's schema as it was written.
type Schema struct {
	compiled *jsonschema.Schema
}

// Compile returns an error that names the cause and the remedy.
func Compile(source json.RawMessage) (*Schema, error) {
	if len(source) > maxSchemaBytes {
		return nil, errors.New("the schema is larger than 256 KiB; ask for less in one answer")
	}
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(source))
	if err != nil {
		return nil, fmt.Errorf("the schema is not JSON: %w", err)
	}
	if root, _ := document.(map[string]any); root["type"] != "object" {
		return nil, errors.New(`the schema needs "type": "object" at its root; wrap any other value in a property`)
	}
	if nesting(document) > maxSchemaNesting {
		return nil, fmt.Errorf("the schema is nested more than %d levels deep; flatten it with $defs", maxSchemaNesting)
	}
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(noLoader{})
	schema := &Schema{}
	if err = compiler.AddResource(schemaAddress, document); err == nil {
		schema.compiled, err = compiler.Compile(schemaAddress)
	}
	if err != nil {
		return nil, fmt.Errorf("the schema is not usable: %s", strings.ReplaceAll(err.Error(), schemaAddress, "schema"))
	}
	return schema, nil
}

type noLoader struct{}

func (noLoader) Load(string) (any, error) {
	return nil, errors.New("references to other documents are not followed; copy what they name into $defs")
}

func nesting(value any) (depth int) {
	switch value := value.(type) {
	case map[string]any:
		for _, member := range value {
			depth = max(depth, nesting(member))
		}
	case []any:
		for _, element := range value {
			depth = max(depth, nesting(element))
		}
	default:
		return 0
	}
	return depth + 1
}

var codeFence = regexp.MustCompile("(?s)^\\s*```\\w*\\s*\n(.*)```\\s*$")

// ErrUnchecked marks an answer that could not be judged, so that a repair is of no use.
var ErrUnchecked = errors.New("the answer cannot be checked against the schema")

// Accept returns the answer as compact JSON, or how it misses the schema. The
// error says where and by which keyword, and quotes nothing of the answer.
func (s *Schema) Accept(_ context.Context, answer []byte) (json.RawMessage, error) {
	var compact bytes.Buffer
	if json.Compact(&compact, codeFence.ReplaceAll(answer, []byte("$1"))) != nil {
		return nil, errors.New("it is not one JSON value")
	}
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(compact.Bytes()))
	if err == nil {
		err = s.compiled.Validate(value)
	}
	if miss, ok := errors.AsType[*jsonschema.ValidationError](err); ok {
		return nil, errors.New(strings.Join(misses(miss), "; "))
	}
	return compact.Bytes(), err
}

func misses(miss *jsonschema.ValidationError) (found []string) {
	if len(miss.Causes) == 0 {
		_, rule, _ := strings.Cut(miss.SchemaURL, "#")
		return []string{fmt.Sprintf("the value at /%s breaks the rule at #%s/%s",
			strings.Join(miss.InstanceLocation, "/"), rule, strings.Join(miss.ErrorKind.KeywordPath(), "/"))}
	}
	for _, cause := range miss.Causes {
		found = append(found, misses(cause)...)
	}
	return found
}
