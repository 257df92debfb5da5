// Package display shows children and their events to a person. Whatever an agent
// or a user wrote reaches the terminal as text, never as a control sequence.
package display

import (
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// Safe spells out the characters that a terminal would obey, keeping line breaks
// and tabs.
func Safe(text string) string {
	var safe strings.Builder
	for _, r := range strings.ReplaceAll(text, "\r\n", "\n") {
		if r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Bidi_Control) {
			safe.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}

// Line is Safe for text that must stay on one line.
func Line(text string) string { return Safe(strings.Join(strings.Fields(text), " ")) }

// A descriptor is a file, or a stream that wraps one.
type descriptor interface{ Fd() uintptr }

// IsTerminal reports whether stream is a terminal.
func IsTerminal(stream any) bool {
	file, ok := stream.(descriptor)
	return ok && term.IsTerminal(int(file.Fd()))
}

// obeys reports whether w is a terminal that takes control sequences.
func obeys(w io.Writer) bool { return IsTerminal(w) && os.Getenv("TERM") != "dumb" }

// Aside dims safe text that is bound for a terminal, so that the answer stands out.
func Aside(w io.Writer, text string) string { return Styled(w, ansi.Style{}.Faint(), text) }

// Table writes rows of cells in aligned columns. The cells must be safe already.
func Table(w io.Writer, rows [][]string) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		if _, err := fmt.Fprintln(table, strings.Join(row, "\t")); err != nil {
			return err
		}
	}
	return table.Flush()
}

// duration rounds a number of milliseconds to what a person cares about.
func duration(ms int64) string {
	d := time.Duration(ms) * time.Millisecond
	if d < 10*time.Second {
		return d.Round(10 * time.Millisecond).String()
	}
	return d.Round(time.Second).String()
}

// Outcome says how a turn ended, as in "error (timeout)".
func Outcome(outcome seam.Outcome) string {
	if outcome.Failure != "" {
		return fmt.Sprintf("%s (%s)", outcome.StopReason, outcome.Failure)
	}
	return string(outcome.StopReason)
}

// Summary says in one line how a turn ended and what it spent.
func Summary(result seam.Result) string {
	summary := Outcome(result.Outcome) + " in " + duration(result.DurationMs)
	if usage := result.Usage; usage.InputTokens != nil && usage.OutputTokens != nil {
		summary += fmt.Sprintf(", %d tokens in, %d out", *usage.InputTokens, *usage.OutputTokens)
	}
	if cost := result.Usage.CostUSD; cost != nil {
		summary += fmt.Sprintf(", $%.4f", *cost)
	}
	if check := result.Verification; check != nil {
		summary += ", " + checkVerdict(*check)
	}
	if len(result.Attempts) > 0 {
		summary += fmt.Sprintf(", on %s after trying %s", result.Provider, result.Attempts[0].Provider)
	}
	if n := len(result.Denials); n > 0 {
		summary += fmt.Sprintf(", %d denied", n)
	}
	if result.Agents != nil {
		summary += "; " + Agents(*result.Agents)
	}
	return Line(summary)
}

// ShellWords quotes arguments for a POSIX shell.
func ShellWords(args ...string) string {
	words := make([]string, len(args))
	for i, arg := range args {
		special := func(r rune) bool {
			return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("@%+=:,./_-", r)
		}
		words[i] = arg
		if arg == "" || strings.ContainsFunc(arg, special) {
			words[i] = environ.Quote(arg)
		}
	}
	return strings.Join(words, " ")
}
