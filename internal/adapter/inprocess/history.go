package inprocess

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/base64"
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
	fromModel     bool
	text, thought string
	images        []driver.Image
	calls         []*call
}

type call struct {
	id, name  string
	arguments json.RawMessage
	result    *string
	images    []driver.Image
}

func (h *history) add(event driver.Event) {
	switch event.Type {
	case driver.EventMessage:
		h.steps = append(h.steps, &step{text: event.Text, images: event.Images})
	case driver.EventThought:
		h.response(false).thought += event.Text
	case driver.EventText:
		h.response(false).text += event.Text
	case driver.EventToolCall:
		h.addCall(event.ID, cmp.Or(event.Tool, &driver.ToolCall{}))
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
func (h *history) addCall(id string, tool *driver.ToolCall) {
	c := &call{id: h.unusedID(id), name: functionName(tool.Name), arguments: json.RawMessage("{}")}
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

// messages returns the conversation as a server wants it: each call is followed
// by its result. Thoughts go back too. DeepSeek rejects a conversation with tools
// that leaves them out, so with everyThought even an empty one is sent.
func (h *history) messages(system string, everyThought bool) []message {
	messages := []message{{Role: "system", Content: system}}
	for _, s := range h.steps {
		if !s.fromModel {
			messages = append(messages, userMessage(s.text, s.images))
		} else if s.text != "" || len(s.calls) > 0 {
			messages = append(messages, s.messages(everyThought)...)
		}
	}
	return messages
}

func (s *step) messages(everyThought bool) []message {
	messages := []message{{Role: "assistant", Content: s.text}}
	if s.thought != "" || everyThought {
		messages[0].Thought = &s.thought
	}
	var images []driver.Image
	for _, c := range s.calls {
		messages[0].Calls = append(messages[0].Calls, toolCall{ID: c.id, Type: "function", Function: function{c.name, string(c.arguments)}})
		messages = append(messages, message{Role: "tool", CallID: c.id, Content: *cmp.Or(c.result, new(noResult))})
		images = append(images, c.images...)
	}
	if images != nil { // A tool's message can hold only text.
		messages = append(messages, userMessage("The pictures from those calls:", images))
	}
	return messages
}

func userMessage(text string, images []driver.Image) message {
	if len(images) == 0 {
		return message{Role: "user", Content: text}
	}
	parts := []object{{"type": "text", "text": text}}
	for _, image := range images {
		url := "data:" + image.MediaType + ";base64," + base64.StdEncoding.EncodeToString(image.Data)
		parts = append(parts, object{"type": "image_url", "image_url": object{"url": url}})
	}
	return message{Role: "user", Content: parts}
}
