package script

import (
	"golang.org/x/text/collate"
	"golang.org/x/text/language"
)

type collation struct {
	numeric     bool
	sensitivity string
}

// collators give localeCompare the options that the engine's own ignores.
type collators map[collation]*collate.Collator

var sensitivities = map[string][]collate.Option{
	"base": {collate.IgnoreCase, collate.IgnoreDiacritics}, "accent": {collate.IgnoreCase}, "case": {collate.IgnoreDiacritics},
}

func (c collators) compare(a, b string, numeric bool, sensitivity string) int {
	key := collation{numeric, sensitivity}
	if c[key] == nil {
		options := sensitivities[sensitivity]
		if numeric {
			options = append([]collate.Option{collate.Numeric}, options...)
		}
		c[key] = collate.New(language.Und, options...)
	}
	return c[key].CompareString(a, b)
}
