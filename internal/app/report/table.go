package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/dsh-gateway/dsh-gateway/conformance"
	"github.com/dsh-gateway/dsh-gateway/internal/app/display"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// A Table prints a report as it grows: a line for each check, and on a terminal a
// last one with the tally. What it cannot print is no reason to stop the checks.
type Table struct {
	report      *Report
	out, status io.Writer
	progress    *display.Progress
	group       string
}

// NewTable starts a table of report on out, with its live line on status. The
// caller must Close it.
func NewTable(report *Report, out, status io.Writer) *Table {
	t := &Table{report: report, out: out, status: status}
	t.showTally()
	return t
}

func (t *Table) showTally() {
	t.progress = display.NewProgress(t.status, "")
	t.progress.Add(seam.Event{Type: seam.EventText, Text: t.report.Provider + ": " + t.report.tally()})
}

var colours = map[string]ansi.BasicColor{"pass": ansi.Green, "fail": ansi.Red, "fixed": ansi.Red, "skip": ansi.Yellow, "blocked": ansi.Yellow, "known": ansi.Yellow}

// Add adds a result to the report, and prints it.
func (t *Table) Add(result conformance.Result) {
	t.progress.Close()
	defer t.showTally()
	t.report.Add(result)
	if result.Group != t.group {
		t.group = result.Group
		t.print(display.Styled(t.out, ansi.Style{}.Bold(), t.group) + "\n")
	}
	verdict := Check{Result: result}.verdict()
	status := display.Styled(t.out, ansi.Style{}.ForegroundColor(colours[verdict]), fmt.Sprintf("%-*s", len("blocked"), verdict))
	row := fmt.Sprintf("  %s  %-22s %5.1fs", status, result.Name, float64(result.DurationMs)/1000)
	if result.BlockedBy != "" {
		row += "  " + display.Aside(t.out, "needs "+result.BlockedBy)
	} else if result.Status == "skip" {
		reason := hang(display.Line(result.Detail), ansi.StringWidth(row)+2, display.Width(t.out))
		row += "  " + display.Aside(t.out, reason)
	}
	t.print(row + "\n")
}

// Close prints the account of each failure, the next step, and the tally.
func (t *Table) Close() {
	t.progress.Close()
	for _, check := range t.report.Checks {
		if check.hasAccount() {
			heading := display.Styled(t.out, ansi.Style{}.Bold().ForegroundColor(ansi.Red), "FAILED "+check.Name)
			t.print("\n" + heading + "\n" + t.report.account(check, display.Width(t.out)))
		}
	}
	if next := t.report.Next; next != nil {
		const indent = "  "
		heading := display.Styled(t.out, ansi.Style{}.Bold(), "NEXT "+next.Check)
		t.print("\n" + heading + "\n" + indent + hang(display.Line(next.Advice), len(indent), display.Width(t.out)) + "\n")
	}
	if len(t.report.Checks) > 0 {
		t.print("\n" + t.report.title() + ": " + t.report.tally() + "\n")
	}
}

func (t *Table) print(text string) { _, _ = io.WriteString(t.out, text) }

// hang lays out text that begins in the given column, wrapped if width leaves room.
func hang(text string, column, width int) string {
	const leastRoom = 20
	if room := width - column - 1; room >= leastRoom {
		text = ansi.Wrap(text, room, "")
	}
	return strings.ReplaceAll(text, "\n", "\n"+strings.Repeat(" ", column))
}
