package schema

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// The library computes with exact fractions, so 1e-999999999 has a billion digits.
const (
	// freeDigits is enough for any float64.
	freeDigits      = 400
	maxExcessDigits = 100_000
)

var errLongNumber = fmt.Errorf("a number in it is too long to compare (at most %d digits, written out); ask for such a number as a string", maxExcessDigits)

// excessDigits adds up the digits beyond freeDigits of each number in value.
func excessDigits(value any) (digits int) {
	switch value := value.(type) {
	case json.Number:
		digits = len(value)
		if e := strings.IndexAny(string(value), "eE"); e >= 0 {
			exponent, _ := strconv.ParseInt(string(value[e+1:]), 10, 24) // Out of range, it saturates.
			digits += int(max(exponent, -exponent))
		}
		return max(0, digits-freeDigits)
	case map[string]any:
		for _, member := range value {
			digits += excessDigits(member)
		}
	case []any:
		for _, element := range value {
			digits += excessDigits(element)
		}
	}
	return digits
}

// numberReadings estimates how often the keywords of s itself parse each number in value.
func numberReadings(s *jsonschema.Schema, value any) int {
	_, isNumber := value.(json.Number)
	switch {
	case s.Enum != nil:
		return len(s.Enum.Values) + 1
	case s.Const != nil, isNumber && computes(s):
		return 1
	}
	return 0
}

func computes(s *jsonschema.Schema) bool {
	return s.Minimum != nil || s.Maximum != nil || s.ExclusiveMinimum != nil || s.ExclusiveMaximum != nil || s.MultipleOf != nil ||
		s.Types != nil && slices.Contains(s.Types.ToStrings(), "integer")
}

func requireShortNumbers(value any, readings int) {
	if readings > 0 && excessDigits(value) > maxExcessDigits/readings {
		panic(errLongNumber)
	}
}
