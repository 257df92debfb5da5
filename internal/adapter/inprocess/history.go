package inprocess

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"regexp"
	"slices"

	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// noResult stands in for the result of a call that a turn's end cut short.
const noResult = "The turn ended before this call had a result. It may or may not have taken effect."

// A history is the conversation, folded from events. A live session and a resumed
// one fold the same events, so a server's prompt cache outlives the session.
type history struct {
	steps []*step
	// calls holds the latest call for each id that an event has used.
	calls map[string]*call
}

// A step is a message to the model, or one response with the results of its calls.
type step struct {
	// id is that of a message. A response has none, and nor has a summary.
	id            string
	fromModel     bool
	text, thought string
	images        []driver.Image
	calls         []*call
	// asReasoning is as in a memo, and unseen says that the step's pictures are left out.
	asReasoning, unseen bool
}

type call struct {
	id, name  string
	arguments json.RawMessage
	extra     json.RawMessage
	result    *string
	images    []driver.Image
}

func (c *call) answer() string { return *cmp.Or(c.result, new(noResult)) }

// pictures returns those that are sent with the step.
func (s *step) pictures() []driver.Image {
	if s.unseen {
		return nil
	}
	images := slices.Clone(s.images)
	for _, c := range s.calls {
		images = append(images, c.images...)
	}
	return images
}

// size stands for what the step takes of a window, in bytes of text.
func (s *step) size() int { return s.textSize() + len(s.thought) + len(s.pictures())*pictureSize }

func (s *step) textSize() int {
	size := len(s.text)
	for _, c := range s.calls {
		size += len(c.arguments) + len(c.answer())
	}
	return size
}

// unanswered returns the messages at the end of the history.
func (h *history) unanswered() []*step {
	first := len(h.steps)
	for first > 0 && h.steps[first-1].id != "" {
		first--
	}
	return h.steps[first:]
}

func (h *history) add(event driver.Event) {
	switch event.Type {
	case driver.EventMessage:
		h.steps = append(h.steps, &step{id: event.ID, text: event.Text, images: event.Images})
	case driver.EventThought:
		if event.Text != "" {
			s := h.response(false)
			s.thought, s.asReasoning = s.thought+event.Text, memoOf(event).AsReasoning
		}
	case driver.EventText:
		if event.Text != "" {
			h.response(false).text += event.Text
		}
	case driver.EventNotice:
		h.amend(memoOf(event))
	case driver.EventToolCall:
		h.addCall(event.ID, cmp.Or(event.Tool, &driver.ToolCall{}), memoOf(event).Extra)
	case driver.EventToolResult:
		if c := h.calls[event.ID]; c != nil {
			c.result, c.images = &event.Text, event.Images
		}
	}
}

// response returns the step that the model's next words, or its next call, belong to.
func (h *history) response(forCall bool) *step {
	if n := len(h.steps); n > 0 && h.steps[n-1].fromModel {
		last := h.steps[n-1]
		if len(last.calls) == 0 || forCall && !slices.ContainsFunc(last.calls, func(c *call) bool { return c.result != nil }) {
			return last
		}
	}
	h.steps = append(h.steps, &step{fromModel: true})
	return h.steps[len(h.steps)-1]
}

// addCall makes a call fit to send, though another product may have recorded it.
func (h *history) addCall(id string, tool *driver.ToolCall, extra json.RawMessage) {
	c := &call{id: h.unusedID(id), name: functionName(tool.Name), arguments: json.RawMessage("{}"), extra: extra}
	var compact bytes.Buffer
	if json.Compact(&compact, tool.Input) == nil && compact.Bytes()[0] == '{' {
		c.arguments = compact.Bytes()
	} else if tool.Title != "" {
		c.arguments, _ = json.Marshal(map[string]string{"about": tool.Title}) // Strings always encode.
	}
	if h.calls == nil {
		h.calls = map[string]*call{}
	}
	h.calls[id] = c
	step := h.response(true)
	step.calls = append(step.calls, c)
}

// unusedID returns id if it can name a new call. Some servers give none, or the
// same ones in each response.
func (h *history) unusedID(id string) string {
	if id == "" || len(id) > 40 || h.calls[id] != nil {
		return "call_" + rand.Text()
	}
	return id
}

var notInName = regexp.MustCompile(`[^A-Za-z0-9_-]`)

func functionName(name string) string {
	name = notInName.ReplaceAllString(cmp.Or(name, "tool"), "_")
	return name[:min(len(name), 64)]
}
