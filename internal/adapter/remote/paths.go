package remote

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/adapter/remote/protocol"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// paths are the tops of the child's directory here, of the user's checkout, and of the far copy.
type paths struct{ near, home, far string }

func (p paths) toFar(text string) string  { return protocol.Rebase(text, p.far, p.near, p.home) }
func (p paths) toNear(text string) string { return protocol.Rebase(text, p.near, p.far) }

// itemToNear leaves streamed text to [pieces].
func (p paths) itemToNear(item protocol.Item) protocol.Item {
	if event := item.Event; event != nil && (event.Type == driver.EventText || event.Type == driver.EventThought) {
		return item
	}
	return rebased(item, p.toNear)
}

// rebased returns value with each of its strings changed, however deep it lies.
func rebased[T any](value T, change func(string) string) T {
	encoded, err := json.Marshal(value)
	if err != nil {
		return value
	}
	var rewritten bytes.Buffer
	for {
		start := bytes.IndexByte(encoded, '"')
		if start < 0 {
			break
		}
		decoder, text := json.NewDecoder(bytes.NewReader(encoded[start:])), ""
		_ = decoder.Decode(&text)               // Outside a string, a quote can only begin one.
		quoted, _ := json.Marshal(change(text)) // A string always can be.
		rewritten.Write(append(encoded[:start:start], quoted...))
		encoded = encoded[start+int(decoder.InputOffset()):]
	}
	var changed T
	if json.Unmarshal(append(rewritten.Bytes(), encoded...), &changed) != nil {
		return value
	}
	return changed
}

// pieces rebases streamed text, in which a path can span events.
type pieces struct {
	held driver.Event // its Text may be the start of a far path
}

func (s *pieces) next(piece driver.Event, p paths, emit func(driver.Event)) {
	if piece.Type != s.held.Type || piece.ID != s.held.ID {
		s.flush(p, emit)
	}
	text := s.held.Text + piece.Text
	cut := min(max(0, len(text)-len(p.far)+1), len(text)) // A far side may have named no path.
	for cut < len(text) && !strings.HasPrefix(p.far, text[cut:]) {
		cut++
	}
	s.held, piece.Text = piece, p.toNear(text[:cut])
	if s.held.Text = text[cut:]; piece.Text != "" {
		emit(piece)
	}
}

func (s *pieces) flush(p paths, emit func(driver.Event)) {
	if s.held.Text = p.toNear(s.held.Text); s.held.Text != "" {
		emit(s.held)
	}
	s.held = driver.Event{}
}
