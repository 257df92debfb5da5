package inprocess

import (
	"encoding/base64"

	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// noPicture stands in for the pictures that a server refused.
const noPicture = "[A picture is left out here, as the model's server refused it. You have not seen it.]"

// A manner is how one server wants a conversation. By default, thoughts go back under
// the name that they came in, and calls with their extra_content.
type manner struct {
	// everyThought sends even an empty one, as reasoning_content. DeepSeek rejects a
	// conversation with tools that leaves one out.
	everyThought bool
	// These are set once the server has refused such a thing.
	noThoughts, noExtras bool
	// alternating is set once it has refused a user's message that follows no answer.
	alternating bool
}

// messages returns the conversation as a server wants it: each call is followed by its result.
func (h *history) messages(system string, m manner) []message {
	messages := []message{{Role: "system", Content: system}}
	for _, s := range h.steps {
		if !s.fromModel {
			messages = append(messages, s.userMessage(s.text, s.images))
		} else if s.text != "" || len(s.calls) > 0 {
			messages = append(messages, s.messages(m)...)
		}
	}
	if m.alternating {
		return alternated(messages)
	}
	return messages
}

// alternated puts a short answer between two of the user's messages. The chat templates
// that need one, such as Mistral's, do not count a response with calls as an answer.
func alternated(messages []message) (all []message) {
	unanswered := false
	for _, m := range messages {
		if m.Role == "user" && unanswered {
			all = append(all, message{Role: "assistant", Content: "Noted."})
		}
		if m.Role != "tool" && len(m.Calls) == 0 {
			unanswered = m.Role == "user"
		}
		all = append(all, m)
	}
	return all
}

func (s *step) messages(m manner) []message {
	messages := []message{{Role: "assistant", Content: s.text}}
	switch {
	case m.noThoughts:
	case m.everyThought, s.thought != "" && !s.asReasoning:
		messages[0].Thought = &s.thought
	default:
		messages[0].Reasoning = s.thought
	}
	var images []driver.Image
	for _, c := range s.calls {
		sent := toolCall{ID: c.id, Type: "function", Function: function{c.name, string(c.arguments)}}
		if !m.noExtras {
			sent.Extra = c.extra
		}
		messages[0].Calls = append(messages[0].Calls, sent)
		messages = append(messages, message{Role: "tool", CallID: c.id, Content: c.answer()})
		images = append(images, c.images...)
	}
	if images != nil { // A tool's message can hold only text.
		messages = append(messages, s.userMessage("The pictures from those calls:", images))
	}
	return messages
}

func (s *step) userMessage(text string, images []driver.Image) message {
	switch {
	case len(images) == 0:
		return message{Role: "user", Content: text}
	case s.unseen:
		return message{Role: "user", Content: joinLines(text, noPicture)}
	}
	parts := []object{{"type": "text", "text": text}}
	for _, image := range images {
		url := "data:" + image.MediaType + ";base64," + base64.StdEncoding.EncodeToString(image.Data)
		parts = append(parts, object{"type": "image_url", "image_url": object{"url": url}})
	}
	return message{Role: "user", Content: parts}
}
