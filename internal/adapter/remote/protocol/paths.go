package protocol

import (
	"strings"
	"unicode"
)

// Rebase returns text with each path that starts at one of the directories starting at top instead.
func Rebase(text, top string, dirs ...string) string {
	var rebased strings.Builder
	for {
		at, dir := first(text, dirs)
		if at < 0 {
			return rebased.String() + text
		}
		rebased.WriteString(text[:at] + top)
		text = text[at+len(dir):]
	}
}

// first finds the earliest of the directories, and the longest of those, that is not a part of a longer name.
func first(text string, dirs []string) (at int, found string) {
	at = -1
	for _, dir := range dirs {
		for from := 0; len(dir) > len("/"); from++ {
			i := strings.Index(text[from:], dir)
			if from += i; i < 0 || at >= 0 && (from > at || from == at && len(dir) < len(found)) {
				break
			}
			after := strings.TrimPrefix(text[from+len(dir):], ".") // A full stop may end a sentence.
			if (from == 0 || !inName(text[from-1]) || from > 1 && text[from-2] == '\\') && (after == "" || !inName(after[0])) {
				at, found = from, dir
				break
			}
		}
	}
	return at, found
}

func inName(b byte) bool {
	return b == '-' || b == '_' || b <= unicode.MaxASCII && (unicode.IsLetter(rune(b)) || unicode.IsDigit(rune(b)))
}
