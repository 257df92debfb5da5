package door

import (
	"flag"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

func TestHunkGivesBackBothTexts(t *testing.T) {
	text := rapid.SampledFrom([]string{"", "é", "+", "-", `\`, "@@ -1 +1 @@", "crlf\r"})
	rapid.Check(t, func(t *rapid.T) {
		var unified, before, after strings.Builder
		write := func(sign, line string) {
			unified.WriteString(sign + line)
			if !strings.HasSuffix(line, "\n") {
				unified.WriteString("\n\\ No newline at end of file\n")
			}
			if sign != "+" {
				before.WriteString(line)
			}
			if sign != "-" {
				after.WriteString(line)
			}
		}
		unified.WriteString("@@ -3,1 +5,1 @@ func f()\n")
		for _, sign := range rapid.SliceOf(rapid.SampledFrom([]string{" ", "+", "-"})).Draw(t, "signs") {
			write(sign, text.Draw(t, "line")+"\n")
		}
		for _, sign := range rapid.SampledFrom([][]string{nil, {" "}, {"-"}, {"+"}, {"-", "+"}}).Draw(t, "unended") {
			write(sign, "last")
		}
		hunks := hunksOf(unified.String())
		if len(hunks) != 1 || hunks[0].line != 5 {
			t.Fatalf("got %+v", hunks)
		}
		if diff := hunks[0].content("/f"); *diff.OldText != before.String() || *diff.NewText != after.String() {
			t.Fatalf("got %q and %q, want %q and %q", *diff.OldText, *diff.NewText, &before, &after)
		}
	})
}
