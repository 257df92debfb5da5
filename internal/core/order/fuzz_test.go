package order

import (
	"encoding/json"
	"testing"
	"unicode/utf8"

	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
)

// Any parameters get one answer, and an order with one more field at its top is never carried out.
func FuzzServe(f *testing.F) {
	f.Add(byte(0), `"token":"t","request":{"label":"a"},"bounds":[{}]`)
	f.Add(byte(1), `"delivery":{"child":"a"}`)
	f.Add(byte(2), `"start":{"label":"a"},"deliver":null`)
	f.Fuzz(func(t *testing.T, kind byte, fields string) {
		for _, more := range []string{"", `,"newRestriction":true`} {
			params := json.RawMessage("{" + fields + more + "}")
			request, err := json.Marshal(map[string]any{"jsonrpc": "2.0", "id": 1, "method": []string{methodStart, methodDeliver, methodFirst}[kind%3], "params": params})
			if err != nil || !utf8.Valid(request) {
				return
			}
			conn := connect(t, obedient{})
			_, err = conn.Write(append(request, '\n'))
			var answer struct{ Result, Error json.RawMessage }
			expect.NoError(t, err, json.NewDecoder(conn).Decode(&answer))
			if (answer.Result == nil) == (answer.Error == nil) || more != "" && answer.Error == nil {
				t.Errorf("%s gave %s", params, answer)
			}
		}
	})
}
