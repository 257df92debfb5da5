package rules

import (
	"fmt"
	"strings"
)

// Settings is a decoded JSON object or TOML table. In a key, a dot leads into an inner one.
type Settings map[string]any

// At returns the value at key, or nil.
func (s Settings) At(key string) any {
	first, rest, nested := strings.Cut(key, ".")
	if !nested {
		return s[first]
	}
	return s.Table(first).At(rest)
}

// Table returns the table at key, or nil.
func (s Settings) Table(key string) Settings { return asTable(s.At(key)) }

func asTable(value any) Settings {
	table, _ := value.(map[string]any)
	return table
}

// List returns the list at key, or nil.
func (s Settings) List(key string) []any {
	list, _ := s.At(key).([]any)
	return list
}

// Texts returns the text at key, or those in the list there.
func (s Settings) Texts(key string) (texts []string) {
	for _, value := range append([]any{s.At(key)}, s.List(key)...) {
		if text, ok := value.(string); ok {
			texts = append(texts, text)
		}
	}
	return texts
}

// checkLists fails if a restriction would be overlooked because it has the wrong type.
func (s Settings) checkLists(keys ...string) error {
	for _, key := range keys {
		for i, c := range key {
			if outer := key[:i]; c == '.' && s.At(outer) != nil && s.Table(outer) == nil {
				return fmt.Errorf("%s must hold keys and values", outer)
			}
		}
		if _, isList := s.At(key).([]any); !isList && s.At(key) != nil {
			return fmt.Errorf("%s must be a list", key)
		}
	}
	return nil
}
