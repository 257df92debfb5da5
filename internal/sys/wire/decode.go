package wire

import (
	"bytes"
	"encoding/json"
	"reflect"

	quickjson "github.com/segmentio/encoding/json"
)

// An envelope is what tells the kinds of message apart.
type envelope struct {
	ID     json.RawMessage // as any, it would cost its size times its depth
	Method *string
	Params json.RawMessage
}

func (e envelope) hasID() bool { return e.ID != nil && string(e.ID) != "null" }

// maxNesting is the limit of encoding/json.
const maxNesting = 10_000

// parse reports whether line is a JSON object, or null. The quicker decoder would
// follow any nesting off the stack, so a line with brackets enough for too much is checked first.
func (e *envelope) parse(line []byte) bool {
	brackets := bytes.Count(line, []byte("[")) + bytes.Count(line, []byte("{"))
	return (brackets <= maxNesting || json.Valid(line)) && quickjson.Unmarshal(line, e) == nil
}

// decode reports whether line is a request or a response. jsonrpc2 alone would
// take a log line with an "error" for the answer to call 0, and answer a
// negative id with another.
func (e envelope) decode(line []byte, message any) bool {
	if !e.hasID() || e.ID[0] == '-' {
		return false
	}
	reflect.ValueOf(message).Elem().SetZero() // A failed attempt may have left half of itself.
	return json.Unmarshal(line, message) == nil
}

// Decode reads the params that a Handler was given as far as it can: a field of the
// wrong type stays empty. Params must hold no interface, for the same reason as an envelope.
func Decode[Params any](params json.RawMessage) (decoded Params) {
	// The quicker decoder gives up at such a field.
	if quickjson.Unmarshal(params, &decoded) != nil {
		_ = json.Unmarshal(params, &decoded)
	}
	return decoded
}
