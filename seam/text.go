package seam

import (
	"strings"
	"unicode/utf8"
)

// clip shortens text to at most limit bytes, marking the cut.
func clip(text string, limit int) string {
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

// oneLine returns the start of text, fit for a row of a listing.
func oneLine(text string) string {
	const width = 80
	return clip(strings.Join(strings.Fields(clip(text, 8*width)), " "), width)
}

func blank(text string) bool { return strings.TrimSpace(text) == "" }
