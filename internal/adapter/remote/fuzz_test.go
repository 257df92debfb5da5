package remote

import (
	"encoding/json"
	"testing"
	"unicode/utf8"

	"github.com/dsh-gateway/dsh-gateway/internal/adapter/remote/protocol"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/gittest"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// Whatever a far side reports of a turn, that ends, and nothing is written into a reader's checkout.
// This one has not even named its copy's path.
func FuzzPull(f *testing.F) {
	f.Add(`{"event":{"type":"text","text":"a"}},{"id":"q","question":{}},{"id":"c","call":{"tool":"t"}},{"id":"q","withdrawn":true},{"event":{"type":"tool_call"}}`)
	f.Add(`{"refusal":{"code":"X","message":"a"}}`)
	checkout := gittest.New(f, "a", "one\n")
	f.Fuzz(func(t *testing.T, items string) {
		pulled := json.RawMessage(`{"items":[` + items + `,{"outcome":{"stopReason":"completed"}}]}`)
		if !json.Valid(pulled) || !utf8.Valid(pulled) {
			return
		}
		far := changing(t, "a", "b")
		far[protocol.MethodPull] = pulled
		_, _ = far.run(t, checkout.Path, driver.ReadOnly)
		gittest.Dir{T: t, Path: checkout.Path}.Expect("a", "one\n", "b", gittest.Gone)
	})
}
