package display

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"github.com/dsh-gateway/dsh-gateway/seam"
)

// Progress shows what a child is doing: a line for each thing that it does, and
// on a terminal a last line that follows its words as they come.
type Progress struct {
	w     io.Writer
	dir   string
	began time.Time
	stop  func()

	mu     sync.Mutex
	tty    descriptor // nil unless the last line is live
	status string
}

// NewProgress starts showing progress on w, with the paths inside dir shortened.
// The caller must Close it.
func NewProgress(w io.Writer, dir string) *Progress {
	p := &Progress{w: w, dir: dir + "/", began: time.Now(), stop: func() {}}
	if !obeys(w) {
		return p
	}
	p.tty, _ = w.(descriptor)
	p.stop = animate(func() { p.print(nil) })
	return p
}

// Add shows one event.
func (p *Progress) Add(event seam.Event) {
	if event.Tool != nil && event.Tool.Kind != seam.GroupShell {
		event.Tool = new(*event.Tool)
		event.Tool.Title = strings.TrimPrefix(event.Tool.Title, p.dir)
	}
	heading, _ := describe(event)
	switch event.Type {
	case seam.EventText, seam.EventThought:
		p.setStatus(event.Text)
	case seam.EventToolCall, seam.EventQuestion, seam.EventApproval, seam.EventNotice, seam.EventProgress:
		p.setStatus("\n")
		p.print([]string{heading})
	case seam.EventToolResult:
		p.print(p.changes(event.Tool))
	}
}

// changes lists what is worth a line of a finished tool call.
func (p *Progress) changes(tool *seam.ToolCall) (lines []string) {
	if tool == nil {
		return nil
	}
	if tool.Failed {
		return []string{"  failed"}
	}
	for _, diff := range tool.Diffs {
		path := Line(strings.TrimPrefix(diff.Path, p.dir))
		lines = append(lines, fmt.Sprintf("  %s +%d -%d", path, strings.Count(diff.Hunks, "\n+"), strings.Count(diff.Hunks, "\n-")))
	}
	return lines
}

// setStatus keeps the line that the model is writing.
func (p *Progress) setStatus(piece string) {
	const enough = 1024
	p.mu.Lock()
	defer p.mu.Unlock()
	p.status += piece
	p.status = p.status[max(strings.LastIndex(p.status, "\n")+1, len(p.status)-enough):]
}

// print writes lines above the live one, and redraws that.
func (p *Progress) print(lines []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	width := 200
	var text strings.Builder
	if p.tty != nil {
		if columns, _, err := term.GetSize(int(p.tty.Fd())); err == nil && columns > 0 {
			width = columns - 1
		}
		text.WriteString("\r" + ansi.EraseEntireLine)
	}
	for _, line := range lines {
		text.WriteString(Aside(p.w, ansi.Truncate(line, width, "…")) + "\n")
	}
	if p.tty != nil {
		lead := clockFace(p.began)
		status := cmp.Or(Line(strings.ToValidUTF8(p.status, "")), "working")
		if excess := ansi.StringWidth(lead+status) - width; excess > 0 {
			status = ansi.TruncateLeft(status, excess+2, "…")
		}
		text.WriteString(lead + status)
	}
	_, _ = io.WriteString(p.w, text.String()) // Progress that cannot be shown is no reason to stop.
}

// Close removes the live line.
func (p *Progress) Close() {
	p.stop()
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.tty != nil {
		_, _ = io.WriteString(p.w, "\r"+ansi.EraseEntireLine)
		p.tty = nil
	}
}
