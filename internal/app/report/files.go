package report

import (
	"encoding/xml"
	"fmt"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/app/display"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/markdown"
)

type junitSuite struct {
	Name       string          `xml:"name,attr"`
	Tests      int             `xml:"tests,attr"`
	Failures   int             `xml:"failures,attr"`
	Skipped    int             `xml:"skipped,attr"`
	Properties []junitProperty `xml:"properties>property"`
	Cases      []junitCase     `xml:"testcase"`
}

type junitProperty struct {
	Name  string `xml:"name,attr"`
	Value string `xml:"value,attr"`
}

type junitCase struct {
	Class   string        `xml:"classname,attr"`
	Name    string        `xml:"name,attr"`
	Seconds float64       `xml:"time,attr"`
	Failure *junitMessage `xml:"failure"`
	Skipped *junitMessage `xml:"skipped"`
}

type junitMessage struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// JUnit returns the reports as JUnit XML, with a test suite for each.
func JUnit(reports []*Report) []byte {
	var document struct {
		XMLName xml.Name     `xml:"testsuites"`
		Suites  []junitSuite `xml:"testsuite"`
	}
	for _, r := range reports {
		suite := junitSuite{Name: r.Provider, Tests: len(r.Checks), Properties: []junitProperty{{"runtime", r.Runtime}}}
		for _, check := range r.Checks {
			test := junitCase{Class: r.Provider + "." + check.Group, Name: check.Name, Seconds: float64(check.DurationMs) / 1000}
			switch {
			case check.Failed():
				suite.Failures++
				test.Failure = &junitMessage{display.Line(check.Detail), r.account(check, 0)}
			case check.Known:
				suite.Skipped++
				test.Skipped = &junitMessage{Message: "a known failure: " + display.Line(check.Detail)}
			case check.Status == "skip":
				suite.Skipped++
				test.Skipped = &junitMessage{Message: display.Line(check.Detail)}
			}
			suite.Cases = append(suite.Cases, test)
		}
		document.Suites = append(document.Suites, suite)
	}
	data, _ := xml.MarshalIndent(document, "", "  ") // These types always encode.
	return fmt.Appendf(nil, "%s%s\n", xml.Header, data)
}

// Markdown returns the reports as one page.
func Markdown(reports []*Report) []byte {
	page := []byte("# Conformance\n")
	for _, r := range reports {
		page = fmt.Appendf(page, "\n## %s\n\n%s.\n", code(r.title()), r.tally())
		if r.Next != nil {
			page = fmt.Appendf(page, "\nNext, for %s: %s\n", r.Next.Check, code(r.Next.Advice))
		}
		page = append(page, "\n| Check | Group | Status | Detail |\n|---|---|---|---|\n"...)
		for _, check := range r.Checks {
			detail := strings.ReplaceAll(code(check.Detail), "|", `\|`)
			page = fmt.Appendf(page, "| %s | %s | %s | %s |\n", check.Name, check.Group, check.verdict(), detail)
		}
		for _, check := range r.Checks {
			if check.hasAccount() {
				account := r.account(check, 0)
				page = fmt.Appendf(page, "\n### Failed: %s\n\n%[2]stext\n%[3]s%[2]s\n", check.Name, max("```", markdown.Fence(account)), account)
			}
		}
	}
	return page
}

// code makes text a code span, in which neither markup nor an address means anything.
func code(text string) string {
	if text = display.Line(text); text == "" {
		return ""
	}
	return markdown.Fence(text) + " " + text + " " + markdown.Fence(text)
}
