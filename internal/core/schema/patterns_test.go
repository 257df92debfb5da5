package schema

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/dlclark/regexp2/v2"
	"pgregory.net/rapid"

	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
)

func quoted(text string) string {
	encoded, _ := json.Marshal(text) // Any string can be encoded.
	return string(encoded)
}

func TestPatternsAreECMAScripts(t *testing.T) {
	for _, test := range []struct{ pattern, fits, misses string }{
		{`^(?=.{1,253}$)[a-z.]+$`, "example.com", strings.Repeat("a", 254)},
		{`^(?!\.)(?!.*\.\.)[\w'+\-.]+@\w+$`, "a.b@c", "a..b@c"},
		{`(?<!-)\b\d+$`, "12", "-12"},
		{`^(?<quote>['"]).*\k<quote>$`, `"a"`, `"a'`},
		{`^(.)\1$`, "😀😀", "ab"},
		{`^(?=a)a$`, "a", "a\n"},
		{`^(?=.)\d\w$`, "1a", "١é"},
		{`^\u00e9\u{1F600}\uD83D\uDE00\cJ$`, "é😀😀\n", "e😀😀\n"},
		{`^\p{Script=Greek}\p{Letter}$`, "λé", "lé"},
		{`^a{1001}$`, strings.Repeat("a", 1001), "a"},
		// Go reads these too, but otherwise.
		{`^\s+$`, "\v\u00a0\u2003\ufeff", "\u200b"},
		{`^\S+$`, "ab", "a\u00a0b"},
		{`^.+$`, "a\u00a0b", "a\rb"},
		{`^[^]+[.]$`, "a\n.", "a"},
		{strings.Repeat("(.)", 10) + `\10$`, "0123456789" + "9", "0123456789\b"},
		// These are ECMAScript's only without its flag u.
		{`^(?!x)\w\-\_{$`, "a-_{", "x-_{"},
		{`^(?!x)[\w-.]+$`, "a-.", "a,"},
		// These are only Go's.
		{`\A\pL\x{e9}\z`, "λé", "ApLé"},
		{`^[[:alpha:]]\Q.\E(?P<n>\p{Greek})\r$`, "a.λ\r", "a-λ\r"},
		{`(?i)^ab\s$`, "AB\r", "AC\r"},
		// A miss would take for ever by backtracking.
		{`^([a-z]+ ?)*$`, "some words", strings.Repeat("a", 100) + "!"},
	} {
		t.Run(test.pattern, func(t *testing.T) {
			value := compile(t, withV(`{"pattern":`+quoted(test.pattern)+`}`))
			expect.NoError(t, acceptV(t.Context(), value, quoted(test.fits)))
			expectMiss(t, acceptV(t.Context(), value, quoted(test.misses)), "pattern")

			name := compile(t, withV(`{"patternProperties":{`+quoted(test.pattern)+`:true},"additionalProperties":false}`))
			expect.NoError(t, acceptV(t.Context(), name, `{`+quoted(test.fits)+`:1}`))
			expectMiss(t, acceptV(t.Context(), name, `{`+quoted(test.misses)+`:1}`), "additionalProperties")

			format := compile(t, withV(`{"format":"regex"}`, `"$schema":"http://json-schema.org/draft-07/schema#"`))
			expect.NoError(t, acceptV(t.Context(), format, quoted(test.pattern)))
		})
	}
}

func TestTheChoiceOfAnEngineChangesNoVerdict(t *testing.T) {
	pieces := func(choices ...string) *rapid.Generator[[]string] {
		return rapid.SliceOfN(rapid.SampledFrom(choices), 0, 4)
	}
	sources := pieces("a", "é", ".", ".*", `\s`, `\S+`, `\w`, `\W`, `\d`, `\b`, `\B`, "^", "$", "|", `[^\s]`, `[\S\n]`, "[^a]", "[]", "[^]", `\p{L}`, "(a|.)?")
	texts := pieces("a", "é", "1", "١", "😀", " ", "\n", "\r", "\t", "\f", "\v", "\u0085", "\u00a0", "\u1680", "\u180e", "\u2028", "\u3000", "\ufeff")
	rapid.Check(t, func(t *rapid.T) {
		source := strings.Join(sources.Draw(t, "pattern"), "")
		p, err := patternCompiler(&check{ctx: t.Context(), matchLimit: maxMatchTime})(source)
		if err != nil {
			t.Fatal(err)
		}
		bare := regexp2.MustCompile(source, regexp2.ECMAScript|regexp2.Unicode)
		for range 20 {
			text := strings.Join(texts.Draw(t, "text"), "")
			if want, _ := bare.MatchString(text); p.MatchString(text) != want {
				t.Fatalf("%q on %q: want %v", source, text, want)
			}
		}
	})
}

func TestPatternsThatBacktrackAreBounded(t *testing.T) {
	s := compile(t, withV(`{"not":{"pattern":"^(?=a)(a|aa)+$"}}`))
	s.matchLimit = time.Millisecond
	expectUnchecked(t, acceptV(t.Context(), s, quoted(strings.Repeat("a", 200)+"!")), `"^(?=a)(a|aa)+$" backtracks too much`)

	nearlySpent := patternBudget{waited: maxCompileTime - time.Microsecond}
	_, err := compilePattern("(?=a)"+nested(150, "(a", "", ")*"), &nearlySpent)
	expect.Equal(t, "it is too slow to compile", errors.Is(err, errSlowPatterns), true)

	for pattern, cause := range map[string]string{"(?=a": "missing closing )", "(?=a)" + strings.Repeat("a", maxBacktrackingBytes): "split it"} {
		_, err := Compile([]byte(withV(`{"pattern":"` + pattern + `"}`)))
		expect.Contains(t, fmt.Sprint(err), cause)
	}
}
