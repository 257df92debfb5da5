package schema

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

const (
	maxMisses = 50
	// maxPathLength clips, in characters, each path that a miss names.
	maxPathLength = 500
)

// A miss is a place in the answer that breaks a keyword of a subschema.
type miss struct {
	place     []string
	subschema string
	keyword   []string
}

// A summary travels through the library in place of a tree of errors.
type summary struct {
	jsonschema.ErrorKind
	misses []miss
}

func summarize(misses ...miss) *jsonschema.ValidationError {
	return &jsonschema.ValidationError{ErrorKind: &summary{misses: misses}}
}

// unlisted is a failure that takes no memory.
var unlisted = summarize()

// missesOf lists the deepest misses first: above them are mostly the alternatives
// that the answer did not mean.
func missesOf(failure error) []miss {
	tree, _ := errors.AsType[*jsonschema.ValidationError](failure)
	misses := appendLeaves(nil, tree)
	slices.SortFunc(misses, compareMisses)
	misses = slices.CompactFunc(misses, func(a, b miss) bool { return compareMisses(a, b) == 0 })
	if len(misses) > maxMisses {
		return slices.Clone(misses[:maxMisses])
	}
	return misses
}

func appendLeaves(misses []miss, tree *jsonschema.ValidationError) []miss {
	if summary, ok := tree.ErrorKind.(*summary); ok {
		return append(misses, summary.misses...)
	}
	// Under "not" and "if", the library gives its errors no kind.
	if len(tree.Causes) == 0 && tree.ErrorKind != nil {
		return append(misses, miss{tree.InstanceLocation, tree.SchemaURL, tree.ErrorKind.KeywordPath()})
	}
	for _, cause := range tree.Causes {
		misses = appendLeaves(misses, cause)
	}
	return misses
}

func compareMisses(a, b miss) int {
	if len(a.place) != len(b.place) {
		return len(b.place) - len(a.place)
	}
	return cmp.Or(slices.Compare(a.place, b.place), strings.Compare(a.subschema, b.subschema), slices.Compare(a.keyword, b.keyword))
}

func describe(misses []miss) error {
	var sentences []string
	for _, m := range misses {
		_, rule, _ := strings.Cut(m.subschema, "#")
		sentences = append(sentences, fmt.Sprintf("the value at /%.*s breaks the rule at #%.*s",
			maxPathLength, strings.Join(m.place, "/"), maxPathLength, rule+"/"+strings.Join(m.keyword, "/")))
	}
	return errors.New(strings.Join(sentences, "; "))
}
