package schema

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
)

// Limits on an output schema. They bound compiling, which cannot be interrupted.
const (
	maxSchemaBytes   = 256 << 10
	maxSchemaNesting = 64
	// The library searches a list of all subschemas for each, and keeps its address.
	maxSubschemas   = 20_000
	maxAddressBytes = 16 << 20
	// It may copy its table of subschemas for each target of a reference.
	maxTargetsTimesSubschemas = 40_000_000
	// It may compare all pairs in a list that must have no repeats; see uniqueItems.
	maxComparisons = 5_000_000
)

func checkSize(source []byte, document any) error {
	if nesting(source) > maxSchemaNesting {
		return fmt.Errorf("the schema is nested more than %d levels deep; flatten it with $defs", maxSchemaNesting)
	}
	size := extent{targets: map[string]bool{}}
	size.add(document, "", "", 0)
	switch {
	case size.subschemas > maxSubschemas:
		return fmt.Errorf("the schema holds more than %d objects and booleans; share its repeated parts through $defs", maxSubschemas)
	case size.addressBytes > maxAddressBytes:
		return fmt.Errorf("the paths to the schema's values add up to more than %d MiB; shorten its names, or flatten it with $defs", maxAddressBytes>>20)
	case len(size.targets)*size.subschemas > maxTargetsTimesSubschemas:
		return fmt.Errorf("the schema refers to %d different places, too many for its size; write in place what is used once", len(size.targets))
	case size.comparisons > maxComparisons:
		return errors.New("the schema lists too many arrays or objects as allowed values; describe them by type, or list strings")
	case excessDigits(document) > maxExcessDigits:
		return fmt.Errorf("the schema's numbers, written out, have more than %d digits; use smaller exponents", maxExcessDigits)
	}
	return nil
}

// nesting reads the text, because adapters also see what a repeated key hides.
func nesting(source []byte) (deepest int) {
	decoder, depth := json.NewDecoder(bytes.NewReader(source)), 0
	decoder.UseNumber()
	for token, err := decoder.Token(); err == nil; token, err = decoder.Token() {
		switch token {
		case json.Delim('{'), json.Delim('['):
			depth++
			deepest = max(deepest, depth)
		case json.Delim('}'), json.Delim(']'):
			depth--
		}
	}
	return deepest
}

// An extent counts whatever could be a subschema, as a $ref may point anywhere.
type extent struct {
	subschemas, addressBytes, comparisons int
	targets                               map[string]bool
}

// add returns how many numbers, arrays and objects value holds: those are slow to compare.
func (e *extent) add(value any, parentKey, key string, addressLength int) (parts int) {
	e.addressBytes += addressLength
	switch value := value.(type) {
	case bool:
		e.subschemas++
	case string:
		if key == "$ref" || key == "$dynamicRef" || key == "$recursiveRef" {
			e.targets[value] = true
		}
	case json.Number:
		return 1
	case map[string]any:
		e.subschemas++
		id, _ := value["$id"].(string)
		draft4ID, _ := value["id"].(string)
		for name, member := range value {
			parts += e.add(member, key, name, addressLength+len(id)+len(draft4ID)+len("/")+len(name))
		}
		return parts + 1
	case []any:
		containers, partsInside := 0, 0
		for _, element := range value {
			elementParts := e.add(element, key, "", addressLength+len("/0"))
			if parts += elementParts; elementParts > 1 {
				containers, partsInside = containers+1, partsInside+elementParts-1
			}
		}
		if mustBeUnique(parentKey, key) {
			e.comparisons += containers * partsInside
		}
		return parts + 1
	}
	return 0
}

func mustBeUnique(parentKey, key string) bool {
	return slices.Contains([]string{"enum", "required", "type"}, key) || parentKey == "dependencies" || parentKey == "dependentRequired"
}
