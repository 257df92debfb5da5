package cli

import (
	"github.com/dsh-gateway/dsh-gateway/internal/app/workflow"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// itemLines prints the results of a map, each as soon as those before it are out.
type itemLines struct {
	me      *seam.Caller
	job     workflow.Job
	items   []string          // nil unless the run is a map
	ended   map[int]seam.Step // by their numbers
	printed int
	// overtaken is set once a pass has other items, whose steps have the same numbers.
	overtaken bool
}

// An itemResult is one line of a map.
type itemResult struct {
	Item string `json:"item"`
	seam.Result
}

func (l *itemLines) add(event seam.Event) (err error) {
	switch step := event.Step; {
	case l.items == nil:
	case event.Type == seam.EventMessage:
		l.overtaken = !l.job.HasArgsOf(event.Text)
	case step != nil && step.State != "queued" && step.State != "running" && !l.overtaken:
		l.ended[step.Number] = *step
	}
	for err == nil && l.ended[l.printed+1].State != "" && l.printed < len(l.items) {
		err = l.printNext()
	}
	return err
}

// finish gives a line to each item that is left, done or not.
func (l *itemLines) finish() (err error) {
	for err == nil && l.printed < len(l.items) {
		err = l.printNext()
	}
	if err == nil && l.overtaken {
		err = seam.Errorf(seam.CodeConflict, "another command has given this map other items; run this one again, with a key of its own")
	}
	return err
}

func (l *itemLines) printNext() error {
	line, step := itemResult{Item: l.items[l.printed]}, l.ended[l.printed+1]
	line.Denials = []seam.Approval{}
	switch l.printed++; {
	case step.State == "":
		line.Outcome = seam.Outcome{StopReason: seam.Aborted, Diagnostic: "The run ended before this item was done."}
	case step.Child == "":
		line.Provider, line.Outcome = step.Provider, seam.Outcome{StopReason: seam.Errored, Diagnostic: step.Diagnostic}
	default:
		child, err := l.me.Get(step.Child)
		if err != nil {
			return err
		}
		line.Result = *child.Result
	}
	return printJSON(line)
}
