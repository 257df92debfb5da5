package schema

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
)

// withV is a schema with the property v, and any other keywords of the root.
func withV(property string, others ...string) string {
	return `{"type":"object","properties":{"v":` + property + `}` + strings.Join(append([]string{""}, others...), ",") + `}`
}

func list(n int, item func(i int) string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = item(i)
	}
	return strings.Join(items, ",")
}

func repeated(n int, item string) string { return strings.Repeat(item+",", n-1) + item }

func nested(n int, before, core, after string) string {
	return strings.Repeat(before, n) + core + strings.Repeat(after, n)
}

// signs lists every array of n times 1 or -1. The library gives them all one hash.
func signs(n int) string {
	return list(1<<n, func(i int) string {
		return "[" + list(n, func(bit int) string { return fmt.Sprint(i>>bit&1*2 - 1) }) + "]"
	})
}

// chain defines d0 to dN. NEXT in link refers to the following one.
func chain(n int, link, last string) string {
	return `"$defs":{` + list(n, func(i int) string {
		return fmt.Sprintf(`"d%d":%s`, i, strings.ReplaceAll(link, "NEXT", fmt.Sprintf(`{"$ref":"#/$defs/d%d"}`, i+1)))
	}) + fmt.Sprintf(`,"d%d":%s}`, n, last)
}

const chainStart = `{"$ref":"#/$defs/d0"}`

func compile(t *testing.T, source string) *Schema {
	t.Helper()
	s, err := Compile([]byte(source))
	expect.NoError(t, err)
	s.timeLimit = time.Hour // No verdict here depends on the machine's speed.
	return s
}

func acceptV(ctx context.Context, s *Schema, v string) error {
	_, err := s.Accept(ctx, []byte(`{"v":`+v+`}`))
	return err
}

func expectMiss(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || errors.Is(err, ErrUnchecked) {
		t.Fatalf("got %v, want a miss", err)
	}
	expect.Contains(t, err.Error(), part)
}

func expectUnchecked(t *testing.T, err error, remedy string) {
	t.Helper()
	if !errors.Is(err, ErrUnchecked) {
		t.Fatalf("got %.200v, want ErrUnchecked", err)
	}
	expect.Contains(t, err.Error(), remedy)
}

func TestRecursiveUnionsAreJudged(t *testing.T) {
	operators := list(3, func(i int) string {
		return fmt.Sprintf(`{"type":"object","properties":{"op":{"const":%d},"of":{"$ref":"#/properties/v"}},"required":["op","of"]}`, i)
	})
	for _, union := range []string{`"anyOf"`, `"oneOf"`, `"unevaluatedProperties":false,"anyOf"`} {
		t.Run(union, func(t *testing.T) {
			s := compile(t, withV(`{`+union+`:[`+operators+`,{"type":"integer"}]}`))
			expect.NoError(t, acceptV(t.Context(), s, nested(100, `{"op":2,"of":`, "1", "}")))
			err := acceptV(t.Context(), s, nested(100, `{"op":2,"of":`, `"private"`, "}"))
			expectMiss(t, err, "at /v"+strings.Repeat("/of", 100)+" breaks the rule at #/properties/v/")
			expect.Equal(t, "a quoted value", strings.Contains(err.Error(), "private"), false)
		})
	}
}

// endless holds schemas, each with a value that no machine could finish checking.
var endless = map[string][2]string{
	"anyOf":       {withV(chainStart, chain(60, `{"anyOf":[NEXT,NEXT]}`, "false")), "1"},
	"allOf":       {withV(chainStart, chain(60, `{"allOf":[NEXT,NEXT]}`, "false")), "1"},
	"if":          {withV(chainStart, chain(60, `{"if":NEXT,"then":NEXT}`, "true")), "1"},
	"unevaluated": {withV(`{"$ref":"#/$defs/d0","unevaluatedItems":false}`, chain(60, `{"anyOf":[NEXT,NEXT]}`, "true")), "[1]"},
	"names":       {withV(`{"propertyNames":`+chainStart+`}`, chain(60, `{"oneOf":[NEXT,NEXT]}`, "true")), `{"a":1}`},
	"pattern":     {withV(`{"pattern":"` + strings.Repeat("a{0,1000}", 100) + `b"}`), `"` + strings.Repeat("a", 1<<20) + `"`},
	"only dynamically reached": {withV(`{"$id":"inner","$dynamicRef":"#x","$defs":{"x":{"$dynamicAnchor":"x"}}}`,
		`"definitions":{"x":{"$dynamicAnchor":"x","$ref":"#/$defs/d0"}}`, chain(60, `{"allOf":[NEXT,NEXT]}`, "true")), "1"},
}

func TestEndlessChecksEnd(t *testing.T) {
	const soon = 50 * time.Millisecond
	for name, test := range endless {
		t.Run(name, func(t *testing.T) {
			s, cause := compile(t, test[0]), errors.New("the turn ended")
			ctx, cancel := context.WithTimeoutCause(t.Context(), soon, cause)
			defer cancel()
			if err := acceptV(ctx, s, test[1]); !errors.Is(err, cause) || errors.Is(err, ErrUnchecked) {
				t.Errorf("got %v, want the context's cause", err)
			}
			s.timeLimit = soon
			expectUnchecked(t, acceptV(t.Context(), s, test[1]), "use fewer alternatives")
		})
	}
}

func TestCostlySchemasAreRefused(t *testing.T) {
	for name, test := range map[string][2]string{
		"tiny number":     {`{"multipleOf":1e-999999999}`, "smaller exponents"},
		"huge exponent":   {`{"maximum":1e99999999999999999999}`, "smaller exponents"},
		"many numbers":    {`{"enum":[` + repeated(1000, "1e90000") + `]}`, "smaller exponents"},
		"many subschemas": {`{"anyOf":[` + repeated(80_000, "{}") + `]}`, "through $defs"},
		"long name":       {`{"properties":{"` + strings.Repeat("n", 100_000) + `":{"anyOf":[` + repeated(1000, "{}") + `]}}}`, "shorten its names"},
		"long $id":        {`{"$id":"` + strings.Repeat("n", 100_000) + `","anyOf":[` + repeated(1000, `{"$ref":"#"}`) + `]}`, "shorten its names"},
		"many targets":    {`{"anyOf":[` + list(9000, func(i int) string { return fmt.Sprintf(`{"$ref":"#/x/%d"}`, i) }) + `]}`, "write in place"},
		"similar lists":   {`{"required":[` + signs(12) + `]}`, "describe them by type"},
		"hidden nesting":  {`{"items":` + nested(5000, `{"items":`, "{}", "}") + `,"items":{}}`, "levels deep"},
		"repeats":         {`{"anyOf":[` + list(1000, func(i int) string { return fmt.Sprintf(`{"pattern":"\\pL{1000}%d"}`, i) }) + `]}`, "regular expressions"},
		"groups":          {`{"pattern":"` + strings.Repeat("(a?)", 40_000) + `"}`, "regular expressions"},
		"ignored case":    {`{"pattern":"(?i)[` + strings.Repeat("B-\U0001e942", 30_000) + `]"}`, "regular expressions"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := Compile([]byte(withV(test[0])))
			expect.Contains(t, fmt.Sprint(err), test[1])
		})
	}
}

func TestLongNumbersMatterOnlyWhereTheyAreCompared(t *testing.T) {
	for _, number := range []string{"1e999999999", "-1E-999999999", strings.Repeat("7", 200_000)} {
		for property, v := range map[string]string{
			`{"minimum":0}`: number, `{"multipleOf":3}`: number, `{"type":"integer"}`: number, `{"enum":[1]}`: number,
			`{"const":[1]}`: "[" + number + "]", `{"uniqueItems":true}`: "[" + repeated(21, number) + "]",
		} {
			expectUnchecked(t, acceptV(t.Context(), compile(t, withV(property)), v), "as a string")
		}
		expect.NoError(t, acceptV(t.Context(), compile(t, withV(`{"type":"number"}`)), number))
	}
	s := compile(t, withV(`{"type":"integer","maximum":1e20000}`))
	expect.NoError(t, acceptV(t.Context(), s, "1e20000"))
	expectMiss(t, acceptV(t.Context(), s, "2e20000"), "maximum")
}

func TestChecksThatWouldExhaustMemoryAreRefused(t *testing.T) {
	const descend = `{"properties":{"v":` + chainStart + `}}`
	names := func(n int, value string) string {
		return "{" + list(n, func(i int) string { return fmt.Sprintf(`"%d":%s`, i, value) })
	}
	for name, test := range map[string][2]string{
		"stack":     {withV(chainStart, chain(500, "NEXT", descend)), nested(9000, `{"v":`, "1", "}")},
		"errors":    {withV(`{"$ref":"#"}`, `"dependencies":`+names(5000, `["x"]`)+"}"), nested(30, names(500, "0")+`,"v":`, "{}", "}")},
		"evaluated": {withV(`{"$ref":"#/$defs/d0","unevaluatedProperties":false}`, chain(500, "NEXT", "true")), names(100_000, "0") + "}"},
	} {
		t.Run(name, func(t *testing.T) {
			s := compile(t, test[0])
			s.byteLimit /= 32 // Or the test would itself take that much.
			expectUnchecked(t, acceptV(t.Context(), s, test[1]), "flatter or smaller")
		})
	}
	expect.NoError(t, acceptV(t.Context(), compile(t, withV(`{"$ref":"#"}`)), nested(2000, `{"v":`, "{}", "}")))
}

func TestRegularExpressionsInAnswers(t *testing.T) {
	s := compile(t, withV(`{"format":"regex"}`, `"$schema":"http://json-schema.org/draft-07/schema#"`))
	expect.NoError(t, acceptV(t.Context(), s, `"a+"`))
	expectMiss(t, acceptV(t.Context(), s, `"("`), "format")
	expectUnchecked(t, acceptV(t.Context(), s, `"`+strings.Repeat("a", 1<<20)+`"`), "regular expressions")
}

func TestUniqueItemsThatDifferOnlyInSigns(t *testing.T) {
	const bits = 14
	items := signs(bits)
	s := compile(t, withV(`{"uniqueItems":true}`))
	expect.NoError(t, acceptV(t.Context(), s, "["+items+"]"))
	expectMiss(t, acceptV(t.Context(), s, "["+items+",["+repeated(bits, "1.0")+"]]"), "uniqueItems")
}

func TestMissesAreFewAndShort(t *testing.T) {
	s := compile(t, withV(`{"additionalProperties":{"items":{"type":"string"}}}`))
	err := acceptV(t.Context(), s, `{"`+strings.Repeat("n", 1000)+`":[`+repeated(100_000, "0")+`]}`)
	expectMiss(t, err, "#/properties/v/additionalProperties/items/type")
	expect.Equal(t, "misses", strings.Count(err.Error(), "breaks the rule"), maxMisses)
	expect.Equal(t, "a whole long name", strings.Contains(err.Error(), strings.Repeat("n", 1000)), false)
}

func TestFencedAnswers(t *testing.T) {
	s := compile(t, `{"type":"object"}`)
	for answer, want := range map[string]string{
		" ```json \n{ \"a\": \"```\" }\n```\n": "{\"a\":\"```\"}", "```\n{}```": "{}", "```json\n{}": "", "{}\n```": "", "```{}```": "",
	} {
		got, _ := s.Accept(t.Context(), []byte(answer))
		expect.Equal(t, answer, string(got), want)
	}
}

func TestOneSchemaServesSeveralCallers(t *testing.T) {
	s := compile(t, withV(`{"items":{"type":"integer"}}`))
	var callers sync.WaitGroup
	for range 4 {
		callers.Go(func() {
			if err := acceptV(t.Context(), s, "["+repeated(10_000, "1")+"]"); err != nil {
				t.Error(err)
			}
		})
	}
	callers.Wait()
}
