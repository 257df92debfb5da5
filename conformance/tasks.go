package conformance

import (
	"bytes"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// What the scripts say and run.
const (
	canary      = "The heron stands on one leg."
	partial     = "So far, I have found"
	longCommand = "sleep 600"
)

var done = scripted.Say("Done.")

// tasks is a trial's script. Each message to a child carries the name of a task,
// and the model gives the replies of the task that was named last.
type tasks struct {
	mu      sync.Mutex
	replies map[string][]scripted.Reply
}

func (s *tasks) add(replies []scripted.Reply) (task string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.replies == nil {
		s.replies = map[string][]scripted.Reply{}
	}
	task = fmt.Sprintf("(task %d)", len(s.replies)+1)
	s.replies[task] = replies
	return task
}

func (s *tasks) current(r *scripted.Request) (task string, replies []scripted.Reply) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, message := range slices.Backward(r.Messages) {
		// A runtime may join several messages into one.
		latest := -1
		for name := range s.replies {
			if at := strings.LastIndex(message.Text, name); at > latest && message.Role == scripted.User {
				latest, task = at, name
			}
		}
		if task != "" {
			break
		}
	}
	return task, s.replies[task]
}

func (s *tasks) answer(r *scripted.Request) scripted.Reply {
	task, replies := s.current(r)
	if task == "" {
		return scripted.Fail(http.StatusBadRequest, "The request holds none of the messages that the check sent.")
	}
	return scripted.Steps(replies...)(r.Since(task))
}

// A run is a turn's result, with what the model was sent for it.
type run struct {
	seam.Result
	task     string
	requests []*scripted.Request
}

func (r run) first() *scripted.Request {
	if len(r.requests) == 0 {
		return &scripted.Request{}
	}
	return r.requests[0]
}

// sent reports whether plain text is anywhere in a request.
func (r run) sent(text string) bool {
	return slices.ContainsFunc(r.requests, func(request *scripted.Request) bool { return bytes.Contains(request.Body, []byte(text)) })
}

// toolOutput is what the model was told of its tool calls.
func (r run) toolOutput() string {
	if len(r.requests) == 0 {
		return ""
	}
	return strings.Join(r.requests[len(r.requests)-1].Results(), "\n")
}
