package display

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"github.com/dsh-gateway/dsh-gateway/seam"
)

// These bound the live part of a board.
const maxPhasesShown, maxStepsShown = 4, 8

// A Board shows a workflow's run: a line for each thing that happens and, on a terminal,
// below those the phases and the steps that are under way.
type Board struct {
	w    io.Writer
	stop func()

	mu     sync.Mutex
	tty    descriptor // nil unless the last lines are live
	drawn  int        // how many of those there are
	asking int        // the open questions; the person may be typing, so nothing is redrawn
	steps  map[int]shownStep
	phases []string
	cause  string // of the last failure
}

type shownStep struct {
	seam.Step
	since time.Time
}

// NewBoard starts showing a run on w. The caller must Close it.
func NewBoard(w io.Writer) *Board {
	b := &Board{w: w, stop: func() {}, steps: map[int]shownStep{}}
	if obeys(w) {
		b.tty, _ = w.(descriptor)
		b.stop = animate(func() { b.print("") })
	}
	return b
}

// Add shows one event.
func (b *Board) Add(event seam.Event) {
	heading, _ := describe(event)
	b.mu.Lock()
	switch step := event.Step; {
	case event.Type == seam.EventMessage: // Another pass begins.
		heading, b.steps, b.phases, b.asking = "", map[int]shownStep{}, nil, 0
	case step != nil:
		if b.steps[step.Number] = (shownStep{*step, event.Time}); !slices.Contains(b.phases, step.Phase) {
			b.phases = append(b.phases, step.Phase)
		}
		if step.State == "reused" || step.State == "running" && b.tty != nil {
			heading = "" // There may be a thousand, or the live lines have it.
		}
		if step.State == "failed" && step.Diagnostic != b.cause {
			heading, b.cause = heading+"\n    "+indent(step.Diagnostic), step.Diagnostic
		}
	case event.Type == seam.EventQuestion && event.Approval != nil:
		heading = Question(event)
		b.asking++
	case event.Type == seam.EventApproval && event.Approval != nil:
		heading = map[bool]string{true: "Answered yes: ", false: "Answered no: "}[event.Approval.Allowed] + Line(event.Approval.Action)
		b.asking--
	case event.Type == seam.EventNotice:
		heading = "· " + indent(event.Text)
	case event.Type != seam.EventProgress:
		heading = ""
	}
	b.mu.Unlock()
	if heading != "" {
		b.print(heading + "\n")
	}
}

// print writes text above the live lines, and redraws those.
func (b *Board) print(text string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.tty != nil {
		text = b.eraseLocked() + text
		columns, rows, _ := term.GetSize(int(b.tty.Fd())) // Without a size, it goes by the usual one.
		lines := b.liveLinesLocked()
		for _, line := range lines[:min(len(lines), cmp.Or(rows, 24)-1)] {
			text += Aside(b.w, ansi.Truncate(line, cmp.Or(columns, 80)-1, "…")) + "\n"
			b.drawn++
		}
	}
	_, _ = io.WriteString(b.w, text) // Progress that cannot be shown is no reason to stop.
}

func (b *Board) eraseLocked() (sequence string) {
	if b.drawn > 0 {
		sequence, b.drawn = ansi.CursorUp(b.drawn)+"\r"+ansi.EraseScreenBelow, 0
	}
	return sequence
}

func (b *Board) liveLinesLocked() (lines []string) {
	if b.asking > 0 {
		return nil
	}
	counts, underWay := map[[2]string]int{}, []shownStep{}
	for _, step := range b.steps {
		if counts[[2]string{step.Phase, step.State}]++; step.State == "running" {
			underWay = append(underWay, step)
		}
	}
	for _, phase := range b.phases[max(0, len(b.phases)-maxPhasesShown):] {
		var parts []string
		for _, state := range []string{"completed", "reused", "failed", "running", "queued"} {
			if n := counts[[2]string{phase, state}]; n > 0 {
				parts = append(parts, fmt.Sprintf("%d %s", n, state))
			}
		}
		lines = append(lines, Line(cmp.Or(phase, "Steps"))+": "+strings.Join(parts, ", "))
	}
	slices.SortFunc(underWay, func(a, b shownStep) int { return a.Number - b.Number })
	for _, step := range underWay[:min(len(underWay), maxStepsShown)] {
		lines = append(lines, "  "+clockFace(step.since)+stepName(step.Step))
	}
	if more := len(underWay) - maxStepsShown; more > 0 {
		lines = append(lines, fmt.Sprintf("  and %d more", more))
	}
	return lines
}

// Close removes the live lines.
func (b *Board) Close() {
	b.stop()
	b.mu.Lock()
	defer b.mu.Unlock()
	_, _ = io.WriteString(b.w, b.eraseLocked())
	b.tty = nil
}
