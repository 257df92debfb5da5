package inprocess

import (
	"bufio"
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/openai/openai-go/v3/packages/ssestream"

	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// maxStream bounds one response as it is sent, in bytes.
const maxStream = 256 << 20

// A reply is a response, as far as it has arrived.
type reply struct {
	emit          func(driver.Event)
	text, thought strings.Builder
	calls         []*partialCall
	refused       bool
	finish        string
	used          *usage
	thoughtMemo   json.RawMessage
	// taken is the question's, and begun is set once the model has been heard from.
	taken func()
	begun bool
	// refusal is the fault, if the request failed before that.
	refusal *fault
}

type partialCall struct {
	index     int
	id, name  string
	arguments strings.Builder
	extra     json.RawMessage
}

func (r *reply) listen(response *http.Response) *fault {
	body := bufio.NewReaderSize(http.MaxBytesReader(nil, response.Body, maxStream), 16)
	response.Body = io.NopCloser(body)
	// A page or a JSON document: some servers answer a wrong path with 200.
	if first, _ := body.Peek(1); string(first) == "{" || string(first) == "<" {
		f := rejection(response)
		f.message = strings.TrimSpace("this is not a stream of chat completions. " + f.message)
		return f
	}
	stream := ssestream.NewStream[chunk](ssestream.NewDecoder(response), nil).WithEventsMode()
	var reported *json.RawMessage
	for reported == nil && stream.Next() {
		c := stream.Current()
		for _, choice := range c.Choices {
			r.add(choice.Delta)
			r.finish = cmp.Or(choice.Finish, r.finish)
		}
		r.used, reported = cmp.Or(c.Usage, r.used), c.Error // Some servers send a running total.
	}
	if r.used != nil {
		r.emit(r.used.event())
	}
	if reported != nil {
		return faultIn(*reported)
	}
	switch r.finish {
	case "":
		return &fault{message: "its response broke off before a finish_reason: " + cmp.Or(stream.Err(), io.ErrUnexpectedEOF).Error()}
	case "insufficient_system_resource", "error", "abort":
		return &fault{message: "it gave up on the response: " + r.finish}
	}
	r.begin() // It may be blank.
	return nil
}

func (r *reply) begin() {
	if !r.begun && r.taken != nil {
		r.taken()
	}
	r.begun = true
}

func (r *reply) add(d delta) {
	if thought := cmp.Or(d.Thought, d.Reasoning); thought != "" {
		if r.begin(); r.thought.Len() == 0 {
			r.thoughtMemo = memo{AsReasoning: d.Thought == ""}.encoded()
		}
		r.thought.WriteString(thought)
		r.emit(driver.Event{Type: driver.EventThought, Text: thought, Memo: r.thoughtMemo})
	}
	if text := string(d.Content) + d.Refusal; text != "" {
		r.begin()
		r.text.WriteString(text)
		r.emit(driver.Event{Type: driver.EventText, Text: text})
	}
	r.refused = r.refused || d.Refusal != ""
	for _, piece := range d.Calls {
		r.begin()
		c := r.callFor(piece)
		if piece.Extra != nil {
			c.extra = *piece.Extra
		}
		c.name = cmp.Or(c.name, piece.Function.Name)
		c.arguments.WriteString(string(piece.Function.Arguments))
		r.emit(driver.Event{Type: driver.EventProgress})
	}
}

// callFor returns the call that a piece goes on with, or starts one.
func (r *reply) callFor(piece callPiece) *partialCall {
	for _, c := range slices.Backward(r.calls) {
		if c.goesOnWith(piece) {
			return c
		}
	}
	r.calls = append(r.calls, &partialCall{index: piece.Index, id: piece.ID})
	return r.calls[len(r.calls)-1]
}

// goesOnWith looks past the index, as some servers give every call the same one,
// and some of those give no id either.
func (c *partialCall) goesOnWith(piece callPiece) bool {
	switch {
	case piece.Index != c.index:
		return false
	case piece.ID != "":
		return piece.ID == c.id
	}
	opens := piece.Function.Name != "" && strings.HasPrefix(string(piece.Function.Arguments), "{")
	return !opens || !json.Valid([]byte(c.arguments.String()))
}

// leastOutputLimit is what a server is taken to allow one response, in tokens, if it is given no limit.
const leastOutputLimit = 2048

// crowdedOut reports whether the response was cut off well short of its limit, which may be
// 0 for none. A server that reaches the end of the window says no more than "length".
func (r *reply) crowdedOut(limit int) bool {
	if r.finish != "length" || r.used == nil || r.used.Input == nil || r.used.Output == nil {
		return false
	}
	return *r.used.Input >= leastWindow && *r.used.Output < int64(cmp.Or(limit, leastOutputLimit))*9/10
}

func (r *reply) toolCalls() (calls []toolCall) {
	for _, c := range r.calls {
		calls = append(calls, toolCall{ID: c.id, Function: function{c.name, strings.TrimSpace(c.arguments.String())}, Extra: c.extra})
	}
	return calls
}

func (r *reply) outcome() driver.Outcome {
	switch {
	case r.refused, r.finish == "content_filter":
		return driver.Outcome{StopReason: driver.Refusal}
	case r.finish == "length":
		return driver.Outcome{StopReason: driver.MaxTokens}
	}
	return driver.Outcome{StopReason: driver.Completed}
}
