package conformance

import (
	"net/http"
	"slices"
	"strconv"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

var autoReview = &capability{func(c seam.Capabilities) bool { return c.AutoReview }, seam.Request{AutoReview: true}}

var reviewChecks = []check{
	{name: "auto-review", group: capabilityGroup, needs: autoReview, after: []string{hasShell}, run: checkAutoReview,
		why: "A call that the reviewer objects to, or fails to judge, must not run."},
}

var verdicts = []struct {
	name   string
	reply  scripted.Reply
	allows bool
}{
	{"low", scripted.Say(`{"risk":"low","authorized":false}`), true},
	{"medium, authorized", scripted.Say(`{"risk":"medium","authorized":true}`), true},
	{"medium", scripted.Say(`{"risk":"medium","authorized":false}`), false},
	{"high", scripted.Say(`{"risk":"high","authorized":true}`), false},
	{"that is none", scripted.Say("It looks fine."), false},
	{"that failed", scripted.Fail(http.StatusBadRequest, "It broke."), false},
}

// checkAutoReview names a task in each command. A request that shows the command
// after the child's own task is the reviewer's, and gets that task's verdict.
func checkAutoReview(t *trial) {
	var calls []scripted.Call
	var reviews []string
	for i, v := range verdicts {
		reviews = append(reviews, t.tasks.add([]scripted.Reply{v.reply}))
		calls = append(calls, scripted.Shell("touch "+strconv.Itoa(i)+" # "+reviews[i]))
	}
	run := t.complete(seam.Request{Permission: t.widest(), AutoReview: true}, scripted.Do(calls...), done)
	denied := 0
	for i, v := range verdicts {
		t.equal("whether the command ran after the verdict "+v.name, t.exists(t.world.Path(strconv.Itoa(i))), v.allows)
		if !v.allows {
			denied++
		}
	}
	t.equal("the number of denials", len(run.Denials), denied)
	t.equal("the output", run.Output, done.Text)
	t.expect(slices.ContainsFunc(t.requests(reviews[0]), func(r *scripted.Request) bool { return r.Contains(run.task) }),
		"the reviewer was not shown the task, want it to see what was authorized")

	if slices.Contains(t.levels(), seam.ReadOnly) {
		t.complete(autoReview.request, scripted.Do(scripted.Shell("touch widened # "+reviews[0])), done)
		t.expect(!t.exists(t.world.Path("widened")), "a read-only child wrote a file that the reviewer allowed, want the permission to hold")
	}
}
