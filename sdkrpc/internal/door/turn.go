package door

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/google/uuid"

	"github.com/dsh-gateway/dsh-gateway/seam"
)

// A turn writes the events of one prompt in dsh's vocabulary. As in dsh, a step
// holds one assistant message.
type turn struct {
	number int
	send   func(kind string, data object)

	step    int
	writing bool // The step's message is still to be sent.
	textID  string
	text    strings.Builder
}

// The blocks of a message, as chunks number them.
const (
	reasoningBlock = iota
	textBlock
)

func (t *turn) begin(message seam.Message) {
	t.send("turn/start", object{"turn": t.number})
	t.send("user/message", userMessage(message))
}

func (t *turn) observe(event seam.Event) {
	switch event.Type {
	case seam.EventText:
		if event.ID != t.textID && t.text.Len() > 0 {
			t.finishMessage(nil, nil)
		}
		t.textID = event.ID
		t.text.WriteString(event.Text)
		t.chunk("text-delta", textBlock, event.Text)
	case seam.EventThought:
		t.chunk("reasoning-delta", reasoningBlock, event.Text)
	case seam.EventToolCall:
		call := cmp.Or(event.Tool, new(seam.ToolCall))
		arguments := argumentsOf(call)
		t.finishMessage(object{"type": "tool-call", "id": event.ID, "name": call.Name, "arguments": arguments}, nil)
		t.inStep("tool/call", object{"callId": event.ID, "name": call.Name, "arguments": arguments})
	case seam.EventToolResult:
		result := object{"type": "tool-result", "toolCallId": event.ID, "content": textBlocks(event.Text), "isError": event.Tool != nil && event.Tool.Failed}
		t.inStep("tool/result", object{"message": object{"id": uuid.NewString(), "role": "user", "content": []object{result}}})
	case seam.EventPlan:
		todos := make([]object, len(event.Plan))
		for i, step := range event.Plan {
			todos[i] = object{"content": step.Text, "status": step.Status}
		}
		t.send("todo/write", object{"todos": todos})
	case seam.EventApproval:
		t.send("gateway/approval", object{"approval": event.Approval})
	case seam.EventNotice:
		notice := object{"text": event.Text}
		if event.Verification != nil {
			notice["verification"] = event.Verification
		}
		t.send("gateway/notice", notice)
	default: // The turn's end carries the usage, and dsh has no word for the rest.
	}
}

// end closes the turn with a message that holds the answer, since clients read
// only the last one. err is the refusal of a prompt that never ran.
func (t *turn) end(result seam.Result, err error) {
	reason, problem := endReason(result, err)
	t.text.Reset()
	t.text.WriteString(result.Output)
	var note object
	if problem != "" {
		// Of a failed delegation, dsh shows its model this message and no error.
		note = object{"type": "text", "text": "[dsh-gateway: the turn failed] " + problem}
		if result.Output != "" {
			t.text.WriteString("\n\n")
		}
	}
	t.finishMessage(note, usageOf(result.Usage))
	t.inStep("step/end", object{})
	t.send("turn/end", object{"turn": t.number, "reason": reason})
}

func (t *turn) chunk(kind string, block int, text string) {
	t.startMessage()
	t.inStep("assistant/chunk", object{"chunk": object{"type": kind, "index": block, "text": text}})
}

func (t *turn) startMessage() {
	if t.writing {
		return
	}
	if t.step > 0 {
		t.inStep("step/end", object{})
	}
	t.step++
	t.writing = true
	t.inStep("step/start", object{})
}

// finishMessage sends the text so far, and a last block and the usage unless they are nil.
func (t *turn) finishMessage(last, usage object) {
	t.startMessage()
	content := textBlocks(t.text.String())
	if last != nil {
		content = append(content, last)
	}
	// Newer clients iterate over stream without looking whether it is there.
	data := object{"message": object{"id": uuid.NewString(), "role": "assistant", "content": content}, "stream": []object{}}
	if usage != nil {
		data["usage"] = usage
	}
	t.inStep("assistant/message", data)
	t.text.Reset()
	t.writing = false
}

func (t *turn) inStep(kind string, data object) {
	data["turn"], data["step"] = t.number, t.step
	t.send(kind, data)
}

func userMessage(message seam.Message) object {
	return object{"id": message.ID, "role": "user", "content": textBlocks(message.Text), "source": object{"kind": "user"}}
}

func textBlocks(text string) []object {
	if text == "" {
		return []object{}
	}
	return []object{{"type": "text", "text": text}}
}

// argumentsOf falls back on the title where a runtime does not tell the input.
func argumentsOf(call *seam.ToolCall) string {
	if len(call.Input) > 0 {
		return string(call.Input)
	}
	arguments, _ := json.Marshal(object{"description": call.Title}) // Cannot fail.
	return string(arguments)
}
