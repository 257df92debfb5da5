package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/app/display"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// progress is where a command says what it is doing.
func (a *app) progress() io.Writer {
	if a.quiet {
		return io.Discard
	}
	return stderr
}

func (a *app) notef(format string, args ...any) {
	_, _ = fmt.Fprintln(a.progress(), display.Aside(a.progress(), display.Safe(fmt.Sprintf(format, args...))))
}

// warnf is notef for what is said even with -q.
func warnf(format string, args ...any) {
	_, _ = fmt.Fprintln(stderr, display.Safe(fmt.Sprintf(format, args...)))
}

// printJSON writes one line to standard output.
func printJSON(value any) error {
	var line strings.Builder
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	return printText(line.String())
}

// report prints value as JSON if that was asked for, and otherwise calls text.
func (a *app) report(value any, text func() error) error {
	if a.json {
		return printJSON(value)
	}
	return text()
}

// printText writes to standard output: exactly, unless that is a terminal.
func printText(text string) error {
	if text == "" {
		return nil
	}
	if display.IsTerminal(stdout) {
		text = display.Safe(text)
	}
	_, err := fmt.Fprintln(stdout, strings.TrimSuffix(text, "\n"))
	return err
}

// printResult puts the answer, and nothing else, on standard output. A turn with
// a schema has no answer but the validated one.
func (a *app) printResult(result seam.Result, request seam.Request) error {
	if command := display.ForkCommand(result, request); command != "" {
		result.Diagnostic += " To go on: " + command
	}
	err := a.report(result, func() error {
		if result.Structured != nil || result.Failure == seam.FailureSchema || request.Schema != nil && request.Mode == seam.OneShot {
			return printText(string(result.Structured))
		}
		return printText(result.Output)
	})
	a.noteResult(result, request)
	return err
}

// noteResult says on standard error how a turn went.
func (a *app) noteResult(result seam.Result, request seam.Request) {
	a.notef("%s: %s", result.ID, display.Summary(result))
	if result.Worktree != nil {
		a.notef("%s", display.Worktree(result.ID, *result.Worktree))
	}
	if check := result.Verification; check != nil && !check.Passed && check.Output != "" {
		_, _ = fmt.Fprintln(stderr, display.CheckOutput(*check))
	}
	for _, obstacle := range result.Obstacles {
		a.notef("%s", display.Obstacle(obstacle))
	}
	if result.Failures != nil {
		_, _ = fmt.Fprintln(stderr, display.Failures(result.Failures))
	}
	if result.Diagnostic != "" {
		warnf("%s", withRemedy(result.Diagnostic))
	}
	// A script that fails before its first child has usually refused its options, which a resume keeps.
	refused := result.Failure == seam.FailureScript && result.Agents != nil && result.Agents.Started+result.Agents.Reused == 0
	if request.Mode == seam.Workflow && exitFor(result) != nil && !refused {
		warnf("To go on: %s", display.ResumeCommand(result, request))
	}
}
