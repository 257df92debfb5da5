package inprocess

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// elsewhere makes the world's model an endpoint that is not DeepSeek.
var elsewhere = Options{Endpoints: Endpoints{Default: "other", Configured: map[string]Endpoint{"other": {URLVariable: "DEEPSEEK_BASE_URL", Model: "any"}}}}

var (
	look    = scripted.Reply{Thought: "I should look.", Calls: []scripted.Call{scripted.ViewImage("README.md")}}
	done    = scripted.Say("Done.")
	picture = []byte("\x89PNG\r\n\x1a\n and so on")
)

// start runs the first turn of a child that can go on, and waits until it has settled.
func (r *rig) start(request seam.Request) seam.Result {
	r.t.Helper()
	request.Mode = seam.Continuable
	result := r.run(request)
	r.settle(result.ID)
	return result
}

func (r *rig) settle(id string) {
	r.t.Helper()
	_, err := r.caller.Wait(r.t.Context(), []string{id}, seam.WaitOptions{})
	r.must(err)
}

func (r *rig) resume(id, text string) seam.Result {
	r.t.Helper()
	receipt, err := r.caller.Send(r.t.Context(), id, seam.Message{Text: text}, seam.SendOptions{})
	r.must(err)
	result, err := r.caller.Answer(r.t.Context(), receipt)
	r.must(err)
	r.settle(id)
	return result
}

func (r *rig) notices(id string) (all string) {
	r.t.Helper()
	for event, err := range r.caller.Events(r.t.Context(), id, 0, false) {
		if r.must(err); event.Type == seam.EventNotice {
			all += event.Text + "\n"
		}
	}
	return all
}

// conversation returns a request's messages as they were sent, but for the system's.
func (r *rig) conversation(request *scripted.Request) string {
	var body struct{ Messages []json.RawMessage }
	r.must(json.Unmarshal(request.Body, &body))
	return strings.TrimSuffix(fmt.Sprintf("%s", body.Messages[1:]), "]")
}

// holds checks that a fork and a resume each complete in one request, which begins as the last one did.
func (r *rig) holds(id string) {
	r.t.Helper()
	live, asked := r.conversation(r.last()), len(r.Model.Requests())
	for _, goOn := range []func() seam.Result{
		func() seam.Result { return r.run(seam.Request{Fork: id, Prompt: "More."}) },
		func() seam.Result { return r.resume(id, "More.") },
	} {
		expect.Equal(r.t, "the ending", goOn().StopReason, seam.Completed)
		if later := r.conversation(r.last()); !strings.HasPrefix(later, live) {
			r.t.Errorf("the conversation is now\n%.2000s\nwant it to begin\n%.2000s", later, live)
		}
	}
	expect.Equal(r.t, "the further requests", len(r.Model.Requests())-asked, 2)
}

func TestWhatAServerGaveGoesBackAsItCame(t *testing.T) {
	for want, like := range map[string]func(scripted.Script) scripted.Script{
		`"reasoning":"I should look."`:         scripted.LikeGroq,
		`"extra_content":{"google":`:           scripted.LikeGemini,
		`"reasoning_content":"I should look."`: func(s scripted.Script) scripted.Script { return s },
	} {
		r := newRig(t, elsewhere, like(scripted.Steps(look, look, done)))
		result := r.start(seam.Request{})
		expect.Equal(t, "the output", result.Output, "Done.")
		expect.Equal(t, "the number of requests", len(r.Model.Requests()), 3)
		expect.Contains(t, string(r.last().Body), want)
		r.holds(result.ID)
	}
}

func TestAnotherServersFieldsAreLeftOutOnceRefused(t *testing.T) {
	script := scripted.Steps(look, done, look, done)
	r := newRig(t, elsewhere, func(request *scripted.Request) scripted.Reply {
		if request.Model == "mistral" {
			return scripted.LikeMistral(script)(request)
		}
		return scripted.LikeGemini(script)(request)
	})
	result := r.run(seam.Request{Fork: r.start(seam.Request{}).ID, Model: "mistral"})
	expect.Equal(t, "the ending", result.StopReason, seam.Completed)
	expect.Equal(t, "the number of requests", len(r.Model.Requests()), 2+2+2)
	expect.Contains(t, r.notices(result.ID), "earlier thoughts", "signatures")
}

func TestARefusedPictureBecomesANote(t *testing.T) {
	r := newRig(t, elsewhere, scripted.TextOnly(scripted.Steps(scripted.Do(scripted.ViewImage("a.png")), done)))
	r.must(r.WriteFile("a.png", string(picture)))
	result := r.start(seam.Request{Images: []seam.Image{{Data: picture}}})
	expect.Equal(t, "the output", result.Output, "Done.")
	expect.Equal(t, "the notes", strings.Count(string(r.last().Body), noPicture), 2)
	expect.Contains(t, r.notices(result.ID), "refused the conversation's pictures", "unknown variant")

	asked := len(r.Model.Requests())
	for _, later := range []seam.Result{r.run(seam.Request{Fork: result.ID}), r.resume(result.ID, "More.")} {
		expect.Equal(t, "the later ending", later.StopReason, seam.Completed)
	}
	expect.Equal(t, "the further requests", len(r.Model.Requests())-asked, 2)
	expect.Contains(t, r.last().Messages[0].Text, noPicture)
}

func TestAPictureStaysIfItWasNotTheCause(t *testing.T) {
	r := newRig(t, elsewhere, func(request *scripted.Request) scripted.Reply {
		if request.Contains("More.") {
			return done
		}
		return scripted.Fail(400, "It broke.")
	})
	result := r.start(seam.Request{Images: []seam.Image{{Data: picture}}})
	expect.Contains(t, result.Diagnostic, "It broke.")
	r.resume(result.ID, "More.")
	expect.Equal(t, "the pictures", len(r.last().Messages[0].Images), 1)
}

func TestAResponseThatBreaksOffInThoughtIsAskedForAgain(t *testing.T) {
	var broke atomic.Bool
	r := newRig(t, elsewhere, func(request *scripted.Request) scripted.Reply {
		if !broke.Swap(true) {
			return scripted.Reply{Thought: "Half a", Ending: scripted.Disconnected}
		}
		return scripted.Steps(look, done)(request)
	})
	result := r.start(seam.Request{})
	expect.Equal(t, "the output", result.Output, "Done.")
	expect.Contains(t, string(r.last().Body), `"reasoning_content":"I should look."`)
	r.holds(result.ID)
}

func TestALowCountOfTokensIsPointedOut(t *testing.T) {
	for window, want := range map[int]int{4096: 1, 64000: 0} {
		r := newRig(t, elsewhere, scripted.LikeOllama(window, func(request *scripted.Request) scripted.Reply {
			if strings.Count(string(request.Body), `"role":"tool"`) < 2 {
				return look
			}
			return done
		}))
		result := r.run(seam.Request{Prompt: strings.Repeat("Work. ", 10_000)})
		expect.Equal(t, "the notices", strings.Count(r.notices(result.ID), "OLLAMA_CONTEXT_LENGTH"), want)
	}
}
