package wire

import (
	"encoding/json"
	"reflect"

	quickjson "github.com/segmentio/encoding/json"
)

// An envelope is what tells the kinds of message apart.
type envelope struct {
	ID     any
	Method *string
	Params json.RawMessage
}

// maxNesting is the limit of encoding/json.
const maxNesting = 10_000

// parse reports whether line is a JSON object, or null. The quicker decoder would
// follow any nesting off the stack, so a line with room for too much is checked first.
func (e *envelope) parse(line []byte) bool {
	return (len(line) <= maxNesting || json.Valid(line)) && quickjson.Unmarshal(line, e) == nil
}

// decode reports whether line is a request or a response. jsonrpc2 alone would
// take a log line with an "error" for the answer to call 0, and answer a
// negative id with another.
func (e envelope) decode(line []byte, message any) bool {
	if number, _ := e.ID.(float64); e.ID == nil || number < 0 {
		return false
	}
	reflect.ValueOf(message).Elem().SetZero() // A failed attempt may have left half of itself.
	return json.Unmarshal(line, message) == nil
}

// Decode reads the params that a Handler was given as far as it can: a field of the
// wrong type stays empty.
func Decode[Params any](params json.RawMessage) (decoded Params) {
	// The quicker decoder gives up at such a field.
	if quickjson.Unmarshal(params, &decoded) != nil {
		_ = json.Unmarshal(params, &decoded)
	}
	return decoded
}
