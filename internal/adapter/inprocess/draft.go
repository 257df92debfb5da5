package inprocess

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"regexp"
	"slices"

	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// maxCompactions bounds those that are made for one request.
const maxCompactions = 3

// A draft is the conversation as it is about to be sent. When a server refuses it, something
// is left out and it is sent again. The session takes on those changes only when the server
// takes the draft, so a guess that does not help loses nothing.
type draft struct {
	history     history
	manner      manner
	notices     []driver.Event
	compactions int
}

func (d *draft) change(notice driver.Event) {
	d.history.amend(memoOf(notice))
	d.notices = append(d.notices, notice)
}

// ask gets one response into the transcript and the history.
func (t turn) ask(ctx context.Context) (*reply, driver.Outcome) {
	d := &draft{history: t.history, manner: t.manner}
	for {
		r, outcome := t.send(ctx, d)
		if r.refusal == nil || ctx.Err() != nil {
			return r, outcome
		}
		if outcome.Failure == driver.FailureContext && d.compactions < maxCompactions {
			notice, summarized := t.compaction(ctx, d.history, leastToCompact)
			if notice != nil {
				d.compactions++
				d.change(*notice)
				continue
			}
			if summarized.StopReason != driver.Completed && summarized.Failure != driver.FailureContext {
				return r, summarized
			}
		}
		if !d.adapt(r.refusal) {
			return r, outcome
		}
	}
}

var (
	aboutThoughts = regexp.MustCompile(`\breasoning(_content)?\b`)
	aboutExtras   = regexp.MustCompile(`\bextra_content\b`)
	aboutRoles    = regexp.MustCompile(`(?i)roles must alternate|unexpected role 'user' after role 'tool'`)
	aboutPictures = regexp.MustCompile(`(?i)image|vision|multi-?modal`)
)

// adapt drops or mends what may have caused the refusal, and reports whether there was anything.
func (d *draft) adapt(f *fault) bool {
	if f.class() == driver.FailureAuth || f.class() == driver.FailureRateLimit {
		return false
	}
	// Servers refuse a picture in many words, and not all of them name it.
	invalid := f.status == http.StatusBadRequest || f.status == http.StatusUnprocessableEntity || f.class() == driver.FailureContext
	switch {
	case !d.manner.alternating && aboutRoles.MatchString(f.message): // llama.cpp gives a template's error as 500.
		d.manner.alternating = true
	case invalid && !d.manner.noThoughts && aboutThoughts.MatchString(f.message):
		d.manner.noThoughts = true
		d.change(memo{}.notice("The server does not take the model's earlier thoughts, so they are left out."))
	case invalid && !d.manner.noExtras && aboutExtras.MatchString(f.message):
		d.manner.noExtras = true
		d.change(memo{}.notice("The server does not take the signatures of earlier calls, so they are left out."))
	case (invalid || aboutPictures.MatchString(f.message)) && slices.ContainsFunc(d.history.steps, func(s *step) bool { return len(s.pictures()) > 0 }):
		d.change(memo{NoPictures: true}.notice("The server refused the conversation's pictures, so the model has a note in their place. It said: " + clip(f.message, 300)))
	default:
		return false
	}
	return true
}

// send streams the response to a draft.
func (t turn) send(ctx context.Context, d *draft) (*reply, driver.Outcome) {
	adopt := func() {
		t.history, t.manner = d.history, d.manner
		for _, notice := range d.notices {
			t.emit(notice)
		}
		d.notices = nil
	}
	id := rand.Text()
	r, outcome := t.client.ask(ctx, question{
		model: t.model, effort: t.spec.Effort, maxTokens: t.spec.MaxOutputTokens, tools: t.tools,
		messages: d.history.messages(t.system, d.manner), taken: adopt,
	}, func(event driver.Event) {
		switch event.Type {
		case driver.EventText, driver.EventThought:
			event.ID = id
		case driver.EventNotice: // The response starts over.
			id = rand.Text()
		}
		t.emit(event)
	})
	t.history.add(driver.Event{Type: driver.EventThought, Text: r.thought.String(), Memo: r.thoughtMemo})
	t.history.add(driver.Event{Type: driver.EventText, Text: r.text.String()})
	if r.used != nil && r.used.Input != nil {
		t.checkCount(d.history, *r.used.Input)
	}
	return r, outcome
}

const (
	// mostBytesPerToken is twice what prose and code come to.
	mostBytesPerToken = 8
	// leastWindow is less than any model's window, in tokens. A lower count is not that of a full one.
	leastWindow = 500
)

// checkCount tells the user, once in a turn, if the server seems to have read only part of what it was sent.
func (t turn) checkCount(sent history, counted int64) {
	size := len(t.system)
	for _, tool := range t.tools {
		size += len(tool.description) + len(tool.parameters)
	}
	for _, s := range sent.steps {
		size += s.textSize() // Servers may well skip old thoughts.
	}
	if t.toldOfCount || counted < leastWindow || int64(size) <= counted*mostBytesPerToken {
		return
	}
	t.toldOfCount = true
	t.emit(driver.Event{Type: driver.EventNotice, Text: fmt.Sprintf(
		"The endpoint %s counted %d tokens, but was sent about %d. It may be dropping the oldest messages, and the task with them. Give the model a larger context; for Ollama, set OLLAMA_CONTEXT_LENGTH.",
		t.client.name, counted, size/4)})
}
