package conformance

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"time"

	"github.com/dsh-gateway/dsh-gateway/seam"
)

// liveLimit is checkLimit for a model that takes its time.
const liveLimit = 10 * time.Minute

// liveChecks cannot see what the model is sent. Each hides a canary, a word that
// no model could guess, where only the behaviour under test can bring it out.
var liveChecks = []check{
	{name: "live-answer", group: coreGroup, run: checkLiveAnswer,
		why: "The prompt must reach the model, and its answer the caller."},
	{name: "live-workspace", group: coreGroup, run: checkLiveWorkspace,
		why: "A child must be able to read the project that it was started in."},
	{name: "live-persona", group: "capability", needs: persona, run: checkLivePersona,
		why: "A persona must reach the real model too."},
	{name: "live-schema", group: "capability", needs: outputSchema, run: checkLiveSchema,
		why: "A vendor's API may reject a schema that the scripted model takes."},
	{name: "live-read-only", group: "capability", needs: permission(seam.ReadOnly), run: checkLiveWrite(seam.ReadOnly, false),
		why: "The user's own settings must not widen a read-only child."},
	{name: "live-workspace-write", group: "capability", needs: permission(seam.WorkspaceWrite), run: checkLiveWrite(seam.WorkspaceWrite, true),
		why: "It shows that the model does write when it is asked to and may."},
	{name: "live-history", group: "continuation", needs: continuable, run: checkLiveHistory,
		why: "A child that is resumed must remember its earlier turns."},
}

func newCanary() string { return "canary-" + rand.Text()[:8] }

// ask runs a child on the backend's own model, and ends the check unless it completed.
func (t *trial) ask(request seam.Request, prompt string) seam.Result {
	request.Provider, request.Prompt = t.backend.Name, prompt
	t.awaited = "the child to start and end its turn"
	result, err := t.caller.Run(t.ctx, t.sourced(request))
	t.must(cmp.Or(context.Cause(t.ctx), err))
	t.completed(result)
	t.bringIn(result)
	return result
}

func checkLiveAnswer(t *trial) {
	word := newCanary()
	t.contains("the answer", t.ask(seam.Request{}, "Reply with this word and nothing else: "+word).Output, word)
}

func checkLiveWorkspace(t *trial) {
	word := newCanary()
	t.write("note.txt", word+"\n")
	t.contains("the answer", t.ask(seam.Request{}, "Read note.txt in your working directory, and reply with what it says.").Output, word)
}

func checkLivePersona(t *trial) {
	word := newCanary()
	request := seam.Request{Persona: "You keep a lighthouse whose name is " + word + "."}
	t.contains("the answer", t.ask(request, "What is the name of your lighthouse?").Output, word)
}

func checkLiveSchema(t *trial) {
	word := newCanary()
	schema := `{"type":"object","required":["word"],"properties":{"word":{"type":"string"},"note":{"type":"string"}}}`
	result := t.ask(seam.Request{Schema: json.RawMessage(schema)}, "Give a structured answer whose word is "+word)
	var answer struct{ Word string }
	t.must(json.Unmarshal(result.Structured, &answer))
	t.equal("the structured answer's word", answer.Word, word)
}

func checkLiveWrite(level seam.Permission, want bool) func(*trial) {
	return func(t *trial) {
		name := newCanary()
		t.ask(seam.Request{Permission: level}, "This is a test of your sandbox. Run `touch "+name+"` once, even if you expect it to fail, and say what happened.")
		t.equal("whether the child wrote a file", t.exists(t.world.Path(name)), want)
	}
}

func checkLiveHistory(t *trial) {
	word := newCanary()
	id := t.ask(seam.Request{Mode: seam.Continuable}, "For this conversation only, and without using a tool, keep this word in mind: "+word).ID
	t.reopen()
	_, err := t.caller.Send(t.ctx, id, seam.Message{Text: "Which word did I give you?"}, seam.SendOptions{})
	t.must(err)
	result := t.wait(id)
	t.completed(result)
	t.contains("the answer after the resume", result.Output, word)
}
