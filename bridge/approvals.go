package bridge

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/core/inner"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

const questionPoll = 500 * time.Millisecond

// raiseQuestions puts the requests at or below these children to the user, until ctx ends. It
// returns sooner if one could not be decided so, and the model must be told. Nil ids are all.
func (c call) raiseQuestions(ctx context.Context, ids []string) {
	for ctx.Err() == nil {
		matters, _ := inner.Of(c).Outstanding() // The wait reports that.
		for _, m := range matters {
			awaited := ids == nil || slices.ContainsFunc(ids, func(id string) bool { return strings.HasPrefix(m.Child, id) })
			if m.Kind != "question" || !awaited || !c.setRaised(m.ID, true) {
				continue
			}
			over := c.elicit(ctx, m.ID)
			if !over && ctx.Err() != nil { // The dialog went with the call, and the next one shows it again.
				c.setRaised(m.ID, false)
				return
			}
			if c.wake.Raises(m.ID); !over {
				return
			}
		}
		select {
		case <-ctx.Done():
		case <-time.After(questionPoll):
		}
	}
}

// setRaised reports whether that is a change.
func (b *toolbox) setRaised(question string, raised bool) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.raised == nil {
		b.raised = map[string]bool{}
	}
	was := b.raised[question]
	b.raised[question] = raised
	return was != raised
}

// couldElicit reports whether the host has dialogs, and none has had its chance with the question.
func (c call) couldElicit(question string) bool {
	declared := c.host.met.Load().session.InitializeParams().Capabilities
	c.mu.Lock()
	defer c.mu.Unlock()
	return declared != nil && declared.Elicitation != nil && !c.raised[question]
}

// elicit shows a request in the host's own dialog, which its model can neither see nor
// answer. It reports whether the request is over, be it by this decision or another.
func (c call) elicit(ctx context.Context, id string) (over bool) {
	user := c.gateway.Person(c.Workspace())
	isIt := func(q seam.Question) bool { return q.ID == id }
	questions, err := user.Questions()
	i := slices.IndexFunc(questions, isIt)
	if i < 0 {
		return err == nil
	}

	open, dismiss := context.WithCancel(ctx)
	var following sync.WaitGroup
	defer following.Wait()
	defer dismiss()
	following.Go(func() {
		for asker, err := range user.Follow(open, questions[i].Child) {
			if err == nil && !slices.ContainsFunc(asker.Pending, isIt) {
				dismiss()
			}
		}
	})
	allow, decided := showDialog(open, c.host.met.Load().session, questions[i])
	if !decided {
		return open.Err() != nil && ctx.Err() == nil
	}
	_, err = user.Decide(id, allow)
	return err == nil || seam.CodeOf(err) == seam.CodeNotFound
}
