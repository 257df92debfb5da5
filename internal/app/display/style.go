package display

import (
	"io"
	"os"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"
)

// Styled styles safe text that is bound for a terminal.
func Styled(w io.Writer, style ansi.Style, text string) string {
	if !obeys(w) || os.Getenv("NO_COLOR") != "" {
		return text
	}
	return style.Styled(text)
}

// Width returns the columns of the terminal that w is, or else 0.
func Width(w io.Writer) int {
	file, ok := w.(descriptor)
	if !ok {
		return 0
	}
	columns, _, _ := term.GetSize(int(file.Fd())) // What is no terminal has none.
	return columns
}
