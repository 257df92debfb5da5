package inprocess

import (
	"fmt"
	"strings"
)

// maxOutput is about the most that the model gets of one result, in bytes. A
// tool that limits itself to this has room left to say so.
const maxOutput = 32 << 10

// An excerpt keeps the start and the end of what is written to it: a command says
// what it is doing first, and what went wrong last.
type excerpt struct {
	head, tail []byte
	omitted    int64
}

func (e *excerpt) Write(p []byte) (int, error) {
	const half = maxOutput / 2
	room := min(half-len(e.head), len(p))
	e.head, e.tail = append(e.head, p[:room]...), append(e.tail, p[room:]...)
	if excess := len(e.tail) - half; excess > 0 {
		e.tail, e.omitted = e.tail[excess:], e.omitted+int64(excess)
	}
	return len(p), nil
}

func (e *excerpt) String() string {
	gap := ""
	if e.omitted > 0 {
		gap = fmt.Sprintf("\n[%d bytes are left out here; ask for less at a time to see them]\n", e.omitted)
	}
	return strings.ToValidUTF8(string(e.head)+gap+string(e.tail), "?")
}

func shorten(text string) string {
	if len(text) <= maxOutput+4<<10 {
		return strings.ToValidUTF8(text, "?")
	}
	var e excerpt
	_, _ = e.Write([]byte(text))
	return e.String()
}

func joinLines(a, b string) string {
	if a == "" || strings.HasSuffix(a, "\n") {
		return a + b
	}
	return a + "\n" + b
}

// clip shortens one line of a file.
func clip(line string, most int) string {
	if len(line) <= most {
		return line
	}
	return strings.ToValidUTF8(line[:most], "") + " [line cut]"
}
