package scripted

import (
	"slices"
	"strings"
)

// OffersShell reports whether r offers the tool with this name, or with no name one that Shell would call.
func (r *Request) OffersShell(name string) bool {
	return slices.ContainsFunc(r.Tools, func(t Tool) bool {
		if name != "" {
			return strings.EqualFold(t.Name, name)
		}
		return t.looksLikeShell() || slices.Contains(portable[runShell].tools, strings.ToLower(t.Name))
	})
}
