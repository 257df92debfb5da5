package schema

import (
	"encoding/json"
	"hash/maphash"
	"math/big"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
)

// uniqueItems stands in for the library's keyword. That one's hash ignores signs
// and where a list ends, so it may compare every pair, and nothing interrupts it.
type uniqueItems struct {
	check *check
	seed  maphash.Seed
}

func (u uniqueItems) Validate(ctx *jsonschema.ValidatorContext, value any) {
	items, _ := value.([]any)
	if len(items) < 2 {
		return
	}
	seen := map[uint64]int{}
	for i, item := range items {
		hash := u.hash(item)
		if earlier, found := seen[hash]; found {
			if same, _ := ctx.Equals(items[earlier], item); same { // It fails only for what is not JSON.
				ctx.AddError(&kind.UniqueItems{Duplicates: [2]int{earlier, i}})
				return
			}
		}
		seen[hash] = i
	}
}

func (u uniqueItems) hash(value any) (sum uint64) {
	u.check.step()
	switch value := value.(type) {
	case map[string]any:
		for name, member := range value {
			sum += u.tagged(name, u.hash(member))
		}
		return u.tagged("object", sum)
	case []any:
		for _, element := range value {
			sum = maphash.Comparable(u.seed, [2]uint64{sum, u.hash(element)})
		}
		return u.tagged("array", sum)
	case json.Number:
		requireShortNumbers(value, 1)
		exact, _ := new(big.Rat).SetString(string(value))
		return u.tagged("number", maphash.String(u.seed, exact.RatString()))
	case string:
		return u.tagged("string", maphash.String(u.seed, value))
	}
	return maphash.Comparable(u.seed, value)
}

func (u uniqueItems) tagged(tag string, hash uint64) uint64 {
	return maphash.Comparable(u.seed, [2]uint64{maphash.String(u.seed, tag), hash})
}
