// Package slash reads a person's command, such as "/review the locking".
package slash

import (
	"strings"
	"unicode"
)

// Cut returns the name of the command that text starts with, and its input. The name is
// empty if text does not start with a slash.
func Cut(text string) (name, input string) {
	if rest, ok := strings.CutPrefix(text, "/"); ok {
		return Word(rest)
	}
	return "", ""
}

// Word splits text at its first white space.
func Word(text string) (word, rest string) {
	if i := strings.IndexFunc(text, unicode.IsSpace); i >= 0 {
		return text[:i], strings.TrimSpace(text[i:])
	}
	return text, ""
}
