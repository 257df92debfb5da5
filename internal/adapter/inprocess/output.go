package inprocess

import (
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/excerpt"
)

// maxOutput is about the most that the model gets of one result, in bytes. A
// tool that limits itself to this has room left to say so.
const maxOutput = 32 << 10

func shorten(text string) string {
	if len(text) <= maxOutput+4<<10 {
		return strings.ToValidUTF8(text, "?")
	}
	e := excerpt.Writer{Limit: maxOutput}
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
