package environ

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// Mask stands in for a secret.
const Mask = "[secret]"

const (
	// minSecret is the length below which masking a value would damage ordinary text.
	minSecret = 8
	// minHeld is how much of a secret's start must have streamed before it is
	// held back. With less, ordinary words would often be delayed.
	minHeld = 4
)

// A Masker hides the values of credentials.
type Masker struct {
	replacer *strings.Replacer
	secrets  []string
}

// Masker returns a masker for env's credentials.
func (p Policy) Masker(env []string) Masker {
	var m Masker
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		secret := IsCredential(name, value) || slices.Contains(p.Own, name) || name == ChildMarker
		if len(value) >= minSecret && (secret && !path.IsAbs(value) || matches(hostInbox, name)) {
			m.secrets = append(m.secrets, value)
		}
	}
	// Longest first, since one secret may begin with another.
	slices.SortFunc(m.secrets, func(a, b string) int { return len(b) - len(a) })
	var pairs []string
	for _, secret := range m.secrets {
		pairs = append(pairs, secret, Mask)
	}
	m.replacer = strings.NewReplacer(pairs...)
	return m
}

// Replace returns text with each secret masked.
func (m Masker) Replace(text string) string {
	// Nearly all text has none, and the replacer would copy it byte by byte.
	if !slices.ContainsFunc(m.secrets, func(secret string) bool { return strings.Contains(text, secret) }) {
		return text
	}
	return m.replacer.Replace(text)
}

var stringField = regexp.MustCompile(`"([\w-]+)"\s*:\s*"(?:[^"\\]|\\.)+"`)

// MaskFields hides the strings that JSON holds under names such as "apiKey", for
// a runtime may have credentials that are in no variable.
func MaskFields(json string) string {
	return stringField.ReplaceAllStringFunc(json, func(field string) string {
		name, _, _ := strings.Cut(field[1:], `"`)
		if credentialName.MatchString(strings.ReplaceAll(name, "-", "_")) {
			return `"` + name + `":"` + Mask + `"`
		}
		return field
	})
}

// unfinished returns the length of the longest end of text that starts a secret.
func (m Masker) unfinished(text string) (longest int) {
	for _, secret := range m.secrets {
		for n := min(len(text), len(secret)-1); n > longest; n-- {
			if strings.HasSuffix(text, secret[:n]) {
				longest = n
			}
		}
	}
	return longest
}

// A Stream masks a text that comes in pieces, as a model's does.
type Stream struct {
	Masker Masker
	// shown and then held are the end of the text, if that starts a secret.
	shown, held string
}

// Next returns what may be shown now that piece has come.
func (s *Stream) Next(piece string) string {
	text := s.Masker.Replace(s.shown + s.held + piece)
	fresh := strings.TrimPrefix(text, s.shown)
	suspect, hold := s.Masker.unfinished(text), 0
	if suspect >= minHeld {
		hold = min(suspect, len(fresh))
	}
	s.shown, s.held = text[len(text)-suspect:len(text)-hold], text[len(text)-hold:]
	return fresh[:len(fresh)-hold]
}

// End returns what was held back, and readies the stream for another text.
func (s *Stream) End() string {
	held := s.held
	s.shown, s.held = "", ""
	return held
}
