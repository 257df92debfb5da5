// Package tomlfile decodes TOML that a repository supplies, at a bounded cost.
package tomlfile

import (
	"fmt"
	"regexp"

	"github.com/BurntSushi/toml"
)

// maxNesting bounds brackets, and the parts of a key. The library's cost grows with the cube of a key's depth.
const maxNesting = 16

// inert matches strings and comments, in which no mark counts.
var inert = regexp.MustCompile(`(?s)"""(?:\\.|[^\\])*?"{3,5}|'''.*?'{3,5}|"(?:\\[^\n]|[^"\\\n])*"|'[^'\n]*'|#[^\n]*`)

// Decode is [toml.Decode], for text that is not nested too deeply.
func Decode(text string, into any) (toml.MetaData, error) {
	brackets, dots := 0, 0
	for _, mark := range inert.ReplaceAllString(text, "") {
		switch mark {
		case '[', '{':
			brackets++
		case ']', '}':
			brackets = max(0, brackets-1)
		case '.':
			dots++
		case '=', ',', '\n':
			dots = 0
		}
		if max(brackets, dots) > maxNesting {
			return toml.MetaData{}, fmt.Errorf("it is nested more than %d levels deep", maxNesting)
		}
	}
	return toml.Decode(text, into)
}
