package config

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// added are the kinds of provider that this program has beyond the built-in ones. Like the
// drivers of database/sql, they are a part of the program, and not of one configuration.
var added = map[string]func(options map[string]string) driver.Provider{}

// AddKind gives every configuration a kind, and a row of the same name. Call it before any is loaded.
func AddKind(name string, newProvider func(options map[string]string) driver.Provider) {
	_, isRow := builtInRows()[name]
	if isRow || slices.Contains(choicesOf(kindField.Tag.Get("jsonschema")), name) || !rowName.MatchString(name) {
		panic(fmt.Sprintf("a kind of provider cannot be named %q; choose a name that no built-in kind or provider has, of up to 40 letters, digits, - and _", name))
	}
	added[name] = newProvider
}

// Added returns the provider of a row whose kind was added, and nil for any other.
func (p Provider) Added() driver.Provider {
	if newProvider := added[p.Kind]; newProvider != nil {
		return newProvider(maps.Clone(p.Options))
	}
	return nil
}

func builtInRows() map[string]Provider {
	rows := map[string]Provider{"dsh": {Kind: KindDshSDK}}
	for _, kind := range append([]string{KindCodex, KindClaudeCode, KindSpawn, KindFork}, addedKinds()...) {
		rows[kind] = Provider{Kind: kind}
	}
	for _, preset := range []string{"opencode", "gemini", "codex-acp", "claude-agent-acp"} {
		rows[preset] = Provider{Kind: KindACP, Preset: preset}
	}
	return rows
}

func addedKinds() []string { return slices.Sorted(maps.Keys(added)) }

var kindField, _ = reflect.TypeFor[Provider]().FieldByName("Kind")

// rulesOf returns a field's jsonschema tag, with the kinds that were added.
func rulesOf(field reflect.StructField) string {
	rules := field.Tag.Get("jsonschema")
	if field.Tag == kindField.Tag {
		return strings.Join(append([]string{rules}, addedKinds()...), ",enum=")
	}
	return rules
}
