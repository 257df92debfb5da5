// Package markdown puts text into Markdown so that it stays text.
package markdown

import (
	"regexp"
	"strings"
)

var backticks = regexp.MustCompile("`+")

// Fence returns more backticks than text has in a row.
func Fence(text string) string {
	longest := ""
	for _, run := range backticks.FindAllString(text, -1) {
		longest = max(longest, run)
	}
	return longest + "`"
}

// Block returns text as a code block that nothing in it can close.
func Block(text string) string {
	fence := max("```", Fence(text))
	return fence + "\n" + strings.TrimSuffix(text, "\n") + "\n" + fence
}
