package excerpt

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestAnExcerptKeepsBothEnds(t *testing.T) {
	const limit = 1 << 10
	rapid.Check(t, func(t *rapid.T) {
		e := Writer{Limit: limit}
		var written strings.Builder
		for i, size := range rapid.SliceOfN(rapid.IntRange(0, limit), 0, 6).Draw(t, "sizes") {
			piece := strings.Repeat(string(rune('a'+i)), size)
			_, _ = e.Write([]byte(piece))
			written.WriteString(piece)
		}
		whole := written.String()
		got, half := e.String(), min(len(whole), limit/2)
		if len(whole) <= limit && got != whole || len(got) > limit+100 ||
			!strings.HasPrefix(got, whole[:half]) || !strings.HasSuffix(got, whole[len(whole)-half:]) {
			t.Fatalf("%d bytes became %d", len(whole), len(got))
		}
	})
}
