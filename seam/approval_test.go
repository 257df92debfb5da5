package seam

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/core/fault"
)

// pushy asks to do what its message says, and answers with the verdict.
func pushy(f fakeTurn) (Outcome, error) {
	if f.Text == "hang" {
		return f.hang()
	}
	return f.say(fmt.Sprint(f.spec.Approve(f.ctx, Approval{Tool: "sh", Action: f.Text, Directory: f.Text, Diff: f.Text})))
}

// question waits for the child to ask, as a viewer of its transcript would.
func (r *rig) question(id string) Question {
	r.t.Helper()
	for event, err := range r.Events(r.t.Context(), id, 0, true) {
		if r.must(err); event.Type == EventQuestion {
			return r.get(id).Pending[0]
		}
	}
	r.t.Fatal("the child settled without asking")
	return Question{}
}

func TestAPersonDecidesFromAnotherProcess(t *testing.T) {
	r := newRig(t, pushy)
	elsewhere := r.anotherService().Person(t.TempDir())
	top := r.start(r.Caller, Request{Approvals: AskPerson})
	long := strings.Repeat("x", 2*fault.MaxDiagnostic)
	for _, allow := range []bool{true, false} {
		id := r.start(r.as(top), Request{Prompt: "own-secret " + long}) // It inherits the policy.
		question := r.question(id)
		if child := r.get(id); question.Action != "[secret] "+long || child.State != Waiting || child.Questions != 1 {
			t.Errorf("the child is %s with %d questions, and asks for %.20q", child.State, child.Questions, question.Action)
		}
		if question.Directory != question.Action || question.Diff != question.Action {
			t.Errorf("the question has the directory %.20q and the diff %.20q, or not all of them", question.Directory, question.Diff)
		}
		for _, agent := range []*Caller{r.as(id), r.as(top), r.service.Host("host", r.workspace)} {
			_, err := agent.Decide(question.ID, true)
			refused(t, err, CodeUnauthorized, "only a person")
		}
		_, err := elsewhere.Decide(id, allow)
		refused(t, err, CodeNotFound, "list the approvals")
		_, err = elsewhere.Decide(question.ID[:6], allow)
		r.must(err)
		_, err = elsewhere.Decide(question.ID, !allow)
		refused(t, err, CodeNotFound, "may have been decided")
		if result := r.result(id); result.Output != fmt.Sprint(allow) || (len(result.Denials) == 0) != allow {
			t.Errorf("after %t the answer is %q, with %d denials", allow, result.Output, len(result.Denials))
		}
		for _, denial := range r.result(id).Denials {
			if len(denial.Diff) > fault.MaxDiagnostic || denial.Diff != denial.Action || denial.Directory != denial.Action {
				t.Errorf("a denial keeps %d bytes of the diff %.20q, and the directory %.20q", len(denial.Diff), denial.Diff, denial.Directory)
			}
		}
	}
}

func TestAQuestionEndsWithItsDeadlineTurnOrOwner(t *testing.T) {
	r := newRig(t, pushy)
	result := r.run(Request{Prompt: "rm", Approvals: AskPerson, ApprovalTimeout: time.Millisecond})
	if result.Output != "false" || len(result.Denials) != 1 {
		t.Errorf("at the deadline got %s", asJSON(result))
	}
	events, err := r.EventsBefore(result.ID, 0, 100)
	r.must(err)
	says(t, asJSON(events), "Nobody decided request")

	doomed := r.anotherService()
	for name, end := range map[string]func(string){
		"interrupt": func(id string) { r.must(r.Interrupt(t.Context(), id)) },
		"crash":     func(string) { crash(doomed) },
	} {
		owner := map[string]*Service{"interrupt": r.service, "crash": doomed}[name]
		id := r.start(owner.Person(r.workspace), Request{Prompt: "rm", Approvals: AskPerson})
		question := r.question(id)
		end(id)
		_, err := r.Decide(question.ID, true)
		refused(t, err, CodeNotFound, "is waiting")
		if output := r.result(id).Output; output == "true" {
			t.Errorf("a %s allowed the request", name)
		}
	}
}
