package web

import (
	"strings"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
)

// outline writes parts as kind(content).
func outline(parts []part) string {
	var text strings.Builder
	for _, p := range parts {
		if inside := p.Text + outline(p.Parts); p.Kind == "" {
			text.WriteString(inside)
		} else {
			text.WriteString(strings.TrimSpace(p.Kind+" "+p.Target) + "(" + inside + ")")
		}
	}
	return text.String()
}

func TestMarkdownBecomesParts(t *testing.T) {
	for source, want := range map[string]string{
		"__bold__ *thin* ~~gone~~ `a*b*`":    "p(strong(bold) em(thin) s(gone) code(a*b*))",
		"    indented *code*\n":              "pre(indented *code*)",
		"```go\na &lt; b\n":                  "pre(a &lt; b)",
		"Title\r\n===\r\none\r\ntwo":         "h3(Title)p(one\ntwo)",
		"- a\n  - b":                         "ul(li(p(a)ul(li(p(b)))))",
		"| a |\n|---|\n| `b\\|c` |":          "table(tr(th(a))tr(td(code(b|c))))",
		`\*a\* \&amp; &amp; snake_case_name`: "p(*a* &amp; & snake_case_name)",
		"<div>\n**a** <b>c</b>\n</div>":      "p(<div>\nstrong(a) <b>c</b>\n</div>)",
		"[a][1] ![b](c)\n\n[1]: /d":          "p(link /d(a) image c(b))span()",
		"https://a.example/b. a@b.example":   "p(link https://a.example/b(https://a.example/b). link mailto:a@b.example(a@b.example))",
		strings.Repeat("> ", maxNesting):     strings.Repeat("blockquote(", maxNesting) + strings.Repeat(")", maxNesting),
		strings.Repeat("> ", maxNesting+1):   "",
	} {
		expect.Equal(t, source, outline(parse(source)), want)
	}
}

func FuzzMarkdown(f *testing.F) {
	f.Add("# a\n\n> 1. **b** [c](d) <e>\n\n| f |\n|-|")
	f.Fuzz(func(t *testing.T, source string) {
		var check func([]part)
		check = func(parts []part) {
			for _, p := range parts {
				if (p.Target != "") && p.Kind != "link" && p.Kind != "image" {
					t.Errorf("%+v has a target", p)
				}
				check(p.Parts)
			}
		}
		check(parse(source))
	})
}
