package review

import (
	"encoding/json"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"unicode"

	"pgregory.net/rapid"

	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
)

var sample = Report{
	Status: Incomplete,
	Findings: []Finding{
		{File: "a:b/é #1,%.go", Line: 7, Severity: "high", Provider: "codex", Reason: "100% of {0} [see](http://x.example) @all <img>\n::stop-commands::x\n```\x1b[2J ##[error]"},
		{File: "a.go", Line: 99, Severity: "medium", Provider: "codex", Reason: "Far.", Missing: "line"},
		{File: "../etc/`x`", Line: 1, Severity: "low", Provider: "codex", Missing: "file"},
	},
	Reviewers: []Reviewer{{Provider: "codex", Summary: "Ask @all."}, {Provider: "dsh", Problem: "auth: no\nkey"}},
	Change:    Change{Root: "/my src", Files: []string{"a.go"}},
}

func formatted(t interface{ Fatal(...any) }, r Report, name string) string {
	text, err := r.Format(name)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func TestAnnotations(t *testing.T) {
	expect.Equal(t, "the commands", formatted(t, sample, "github"), `::error title=The review is incomplete::dsh failed: auth: no key
::error title=high (codex),file=a%3Ab/é #1%2C%25.go,line=7::a:b/é #1,%25.go:7: 100%25 of {0} [see](http://x.example) @all <img>%0A\x3a:stop-commands::x%0A`+"```"+`\x1b[2J ##\x5berror]
::warning title=medium (codex),file=a.go::a.go:99, but there is no such line: Far.
::notice title=low (codex)::../etc/`+"`x`"+`:1, but there is no such file: 
The review is INCOMPLETE: 1 of 2 reviewers finished.
`)
	expect.Contains(t, formatted(t, Report{Status: NothingToReview}, "github"), "::warning title=Review::No change was found.")
}

func TestMarkdown(t *testing.T) {
	expect.Contains(t, strings.ReplaceAll(formatted(t, sample, "markdown"), "`", "'"),
		"**The review is INCOMPLETE: 1 of 2 reviewers finished.**\n\n- ' dsh failed: auth: no key '\n",
		"### high: ' a:b/é #1,%.go:7 '\n\nFound by ' codex '.\n\n''''text\n100% of", "##\\x5berror]\n''''\n",
		"### low: '' ../etc/'x':1 ''\n\nFound by ' codex ', but there is no such file.", "'''text\nAsk @all.\n'''")
}

func TestSARIF(t *testing.T) {
	expect.Contains(t, formatted(t, sample, "sarif"),
		`"version":"2.1.0"`, `"SRCROOT":{"uri":"file:///my%20src/"}`, `"executionSuccessful":false`, `"text":"dsh failed: auth: no key"`,
		`{"level":"error","locations":[{"physicalLocation":{"artifactLocation":{"uri":"a%3Ab/%C3%A9%20%231,%25.go","uriBaseId":"SRCROOT"},"region":{"startLine":7}}}]`,
		`"text":"100% of {{0}} [see] (http://x.example) @all`,
		`{"level":"warning","locations":[{"physicalLocation":{"artifactLocation":{"uri":"a.go","uriBaseId":"SRCROOT"}}}],"message":{"text":"a.go:99, but there is no such line: Far."}`,
		`{"level":"note","locations":[{"physicalLocation":{"artifactLocation":{"uri":"a.go",`, `"missing":"file"`, `"ruleId":"review/low","ruleIndex":3`)
	expect.Contains(t, formatted(t, Report{Status: NothingToReview}, "sarif"), `"results":[]`, `"executionSuccessful":true`)
}

var spanToken = regexp.MustCompile("`+|[^`]+")

// outsideCode returns the lines of Markdown that are in no fenced block, less their code spans.
func outsideCode(markdown string) string {
	var prose strings.Builder
	fence := ""
	for line := range strings.Lines(markdown) {
		ticks := strings.TrimSuffix(strings.TrimSpace(line), "text")
		isFence := len(ticks) >= 3 && strings.Trim(ticks, "`") == ""
		switch {
		case fence == "" && isFence:
			fence = ticks
		case fence != "" && isFence && len(ticks) >= len(fence):
			fence = ""
		case fence == "":
			span := ""
			for _, token := range spanToken.FindAllString(line, -1) {
				if span == "" && token[0] != '`' {
					prose.WriteString(token)
				} else if span == "" {
					span = token
				} else if span == token {
					span = ""
				}
			}
		}
	}
	return prose.String()
}

func TestNoTextIsObeyedInAnyFormat(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"@x", "\n", "\r", " ", "\u00a0", "\u2028", "\u0085", "::", "::x::", "##[", "##vso[", "#", "[", "](", "{", "`", "```", "%0A",
		"\x1b", "\u009b", "\u202e", "\\", ",", "/", "?", strings.Repeat("`", 300), strings.Repeat("w", 97)})
	text := rapid.Map(rapid.SliceOfN(pieces, 0, 8), func(pieces []string) string { return strings.Join(pieces, "") })
	rapid.Check(t, func(t *rapid.T) {
		f := Finding{File: text.Draw(t, "file"), Line: 1, Severity: "high", Provider: "codex", Reason: text.Draw(t, "reason")}
		report := Report{Status: Incomplete, Findings: []Finding{f}, Reviewers: []Reviewer{{Provider: "codex", Summary: f.Reason + "."}, {Provider: "dsh", Problem: "x" + f.Reason}},
			Change: Change{Files: []string{"a.go"}, Unseen: []Gap{{f.File, f.Reason}}, Steering: []string{f.File}}}
		for _, name := range Formats {
			output, commands := formatted(t, report, name), 0
			for line := range strings.Lines(output) {
				if strings.HasPrefix(strings.TrimSpace(line), "::") {
					commands++
				}
			}
			isControl := func(r rune) bool { return r != '\n' && unicode.In(r, unicode.Cc, unicode.Bidi_Control) }
			if commands != map[string]int{"github": 4}[name] || strings.ContainsFunc(output, isControl) || strings.Contains(output, "##[") || strings.Contains(output, "##vso[") {
				t.Fatalf("a runner or a terminal would obey this %s: %q", name, output)
			}
		}
		if prose := outsideCode(formatted(t, report, "markdown")); strings.ContainsAny(prose, "@[{\\%?") || !strings.Contains(prose, "Summary by") {
			t.Fatalf("Markdown has this outside code: %q", prose)
		}
		var decoded Report
		if err := json.Unmarshal([]byte(formatted(t, report, "json")), &decoded); err != nil || decoded.Findings[0] != f {
			t.Fatalf("JSON gave back %+v, %v", decoded.Findings, err)
		}
		if uri, err := url.Parse(asURI("a" + f.File)); err != nil || uri.Path != "a"+f.File {
			t.Fatalf("the URI gave back %v, %v", uri, err)
		}
	})
}
