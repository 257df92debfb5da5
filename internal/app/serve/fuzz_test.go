package serve_test

import (
	"encoding/json"
	"regexp"
	"testing"
)

// A first line that opens no session is refused in JSON-RPC or by an error, and makes no file.
func FuzzGreeting(f *testing.F) {
	f.Add(`{"jsonrpc":"2.0","id":1,"method":"hello","params":{"version":1,"session":"../a","env":{"A":"b"}}}`)
	f.Add(`{"jsonrpc":"2.0","id":"a","method":"hello","params":{"version":7,"program":"v9","session":{}}}`)
	wellFormed := regexp.MustCompile(`[0-9a-f]{32}`)
	f.Fuzz(func(t *testing.T, line string) {
		if wellFormed.MatchString(line) {
			return
		}
		answer, err := greet(t, line)
		var refusal struct{ Error struct{ Message string } }
		if answer != "" && (err != nil || json.Unmarshal([]byte(answer), &refusal) != nil || refusal.Error.Message == "") {
			t.Errorf("the answer is %q, %v", answer, err)
		}
	})
}
