package scripted

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
)

// Each function here makes a script behave as some servers of Chat Completions are reported to.

func (r *Request) chatMessages() []chatMessage {
	var body chatBody
	_ = json.Unmarshal(r.Body, &body) // A script gets only what could be read.
	return body.Messages
}

// LikeGroq sends thoughts as "reasoning" and refuses "reasoning_content", as Groq and Cerebras do.
func LikeGroq(script Script) Script {
	return func(r *Request) Reply {
		if i := slices.IndexFunc(r.chatMessages(), func(m chatMessage) bool { return m.Thought != nil }); i >= 0 {
			return Fail(http.StatusBadRequest, fmt.Sprintf("'messages.%d' : property 'reasoning_content' is unsupported", i))
		}
		reply := script(r)
		reply.asReasoning = true
		return reply
	}
}

// LikeMistral refuses what other servers have added to a message.
func LikeMistral(script Script) Script {
	forbid := func(field string) Reply {
		return Fail(http.StatusUnprocessableEntity, "Extra inputs are not permitted: "+field)
	}
	return func(r *Request) Reply {
		for _, m := range r.chatMessages() {
			switch {
			case m.Thought != nil:
				return forbid("reasoning_content")
			case m.Reasoning != nil:
				return forbid("reasoning")
			case len(m.ToolCalls) > 0 && m.ToolCalls[0].Extra != nil:
				return forbid("extra_content")
			}
		}
		return script(r)
	}
}

// LikeGemini signs the first call of each response, and wants every signature back. Gemini 3
// itself checks only those of the current turn.
func LikeGemini(script Script) Script {
	const signature = "c2lnbmVk"
	return func(r *Request) Reply {
		for _, m := range r.chatMessages() {
			if calls := m.ToolCalls; len(calls) > 0 && (calls[0].Extra == nil || calls[0].Extra.Google.Signature != signature) {
				return Fail(http.StatusBadRequest, "Function call is missing a thought_signature in functionCall parts.")
			}
		}
		reply := script(r)
		reply.signature = signature
		return reply
	}
}

// TextOnly refuses a conversation with a picture in it.
func TextOnly(script Script) Script {
	return func(r *Request) Reply {
		if slices.ContainsFunc(r.Messages, func(m Message) bool { return len(m.Images) > 0 }) {
			return Fail(http.StatusBadRequest, "unknown variant `image_url`, expected `text`")
		}
		return script(r)
	}
}

const bytesPerToken = 4

// Window counts a token for every four bytes, refuses a request of more than size, and
// cuts off a response that goes past that.
func Window(size int, script Script) Script {
	return func(r *Request) Reply {
		input := len(r.Body) / bytesPerToken
		if input > size {
			return Overflow()
		}
		reply := script(r)
		output := (len(reply.Thought)+len(reply.Text))/bytesPerToken + 1
		if room := size - input; output > room {
			reply, output = OutputLimit(reply.Text[:min(len(reply.Text), room*bytesPerToken)]), room
		}
		reply.Usage = Usage{Input: input, Output: output}
		return reply
	}
}

// LikeOllama drops the oldest messages of a request of more than size tokens. Only its count shows that.
func LikeOllama(size int, script Script) Script {
	return func(r *Request) Reply {
		read, input := *r, len(r.Body)/bytesPerToken
		for ; input > size && len(read.Messages) > 1; read.Messages = read.Messages[1:] {
			input -= len(read.Messages[0].Text) / bytesPerToken
		}
		reply := script(&read)
		reply.Usage = Usage{Input: min(input, size), Output: DefaultUsage.Output}
		return reply
	}
}
