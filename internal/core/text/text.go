// Package text shapes the strings that the core stores and shows.
package text

import (
	"encoding/json"
	"strings"
	"unicode/utf8"
)

// Mark starts whatever the gateway itself says to a model.
const Mark = "[dsh-gateway]"

// Clip shortens text to at most limit bytes, marking the cut.
func Clip(text string, limit int) string {
	const mark = "…"
	if len(text) <= limit {
		return text
	}
	end := limit - len(mark)
	for end > 0 && !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end] + mark
}

// Tail is Clip that keeps the end.
func Tail(text string, limit int) string {
	const mark = "…"
	if len(text) <= limit {
		return text
	}
	return mark + strings.ToValidUTF8(text[len(text)-limit+len(mark):], "")
}

// OneLine returns the start of text, fit for a row of a listing.
func OneLine(text string) string {
	const width = 80
	return Clip(strings.Join(strings.Fields(Clip(text, 8*width)), " "), width)
}

// Blank reports whether text is only white space.
func Blank(text string) bool { return strings.TrimSpace(text) == "" }

// JSON is json.Marshal for the seam's own types, whose raw parts are checked
// on their way in.
func JSON(value any) string {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(data)
}
