package remote

import (
	"encoding/json"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

var somePaths = paths{near: "/home/me/.gateway/1/app", home: "/home/me/app", far: `/far/"copy"/app`}

func TestOnlyWholePathsAreRebased(t *testing.T) {
	for text, want := range map[string]string{
		"Read /home/me/app/a.go and /home/me/.gateway/1/app.": `Read /far/"copy"/app/a.go and /far/"copy"/app.`,
		"/home/me/app": `/far/"copy"/app`,
		"/home/me/apple /home/me/app.git /mnt/home/me/app /home/me/app-2 /home/me/ap": "/home/me/apple /home/me/app.git /mnt/home/me/app /home/me/app-2 /home/me/ap",
	} {
		expect.Equal(t, "the text", somePaths.toFar(text), want)
	}
}

func TestEveryStringOfAValueIsRebased(t *testing.T) {
	input, _ := json.Marshal(map[string]any{"paths": []string{somePaths.far + "/a"}, "count": 12345678901234567})
	call := rebased(driver.ToolCall{Title: "cat " + somePaths.far, Input: input}, somePaths.toNear)
	expect.Equal(t, "the call", call.Title+string(call.Input), `cat /home/me/.gateway/1/app{"count":12345678901234567,"paths":["/home/me/.gateway/1/app/a"]}`)
}

func TestAPathIsRebasedHoweverItIsStreamed(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		whole := strings.Join(rapid.SliceOf(rapid.SampledFrom([]string{somePaths.far, somePaths.far + "/a", "/far", "word", "/"})).Draw(t, "words"), " ")
		var stream pieces
		var got strings.Builder
		emit := func(piece driver.Event) { got.WriteString(piece.Text) }
		for rest := whole; rest != ""; {
			size := rapid.IntRange(1, len(rest)).Draw(t, "size")
			stream.next(driver.Event{Type: driver.EventText, Text: rest[:size]}, somePaths, emit)
			rest = rest[size:]
		}
		if stream.flush(somePaths, emit); got.String() != somePaths.toNear(whole) {
			t.Fatalf("%q came out as %q", whole, &got)
		}
	})
}
