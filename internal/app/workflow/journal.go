package workflow

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/dsh-gateway/dsh-gateway/internal/app/workflow/script"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// This file decides what a pass may reuse. It knows no child and no clock but the order of the records.
//
// A call finds an earlier step by its key, which is the hash of its request. That step is out
// of date if something has since written to a place that it reads:
//
//   - a step that the script has waited for in this pass, and that ended after this one was asked for;
//   - or a step that ran in a later pass than this one's, where the script had no use for this one.
//
// A pass gives the script the reused results in the order in which they first ended, and
// starts nothing until it has no more of them. So an unchanged script asks for each of its
// finished steps before any writer that followed that step, and none of them is out of date. A
// timer or a step that runs again can hold a call back, and then the first rule errs on the safe side.

// The states of a step.
const (
	queued    = "queued"
	running   = "running"
	completed = "completed"
	failed    = "failed"
	reused    = "reused"
)

// These are the places, beside the id of each child, which stands for its conversation and its worktree.
const (
	workspace = "workspace"
	// anywhere is written by every step. A person's answer may have depended on any of them.
	anywhere = "anywhere"
)

// A note is a step's Journal.
type note struct {
	Pass int    `json:"pass"`
	Key  string `json:"key,omitempty"`
	// New marks a step's first record.
	New bool `json:"new,omitempty"`
	// Target is the child that the step is about.
	Target string `json:"target,omitempty"`
	// Writer is set if it can change files, and Apart if those are a worktree's.
	Writer bool `json:"writer,omitempty"`
	Apart  bool `json:"apart,omitempty"`
	// Replaces is the id of a cut step that this one repeats.
	Replaces string `json:"replaces,omitempty"`
	// Try counts the rate limits that it has met, and After is the child whose work it then carries on.
	Try   int    `json:"try,omitempty"`
	After string `json:"after,omitempty"`
	// Continuable is set if its child takes more messages.
	Continuable bool `json:"continuable,omitempty"`

	// These come with its end. Cut means that it was ended from outside, halfway, and Void that it did nothing.
	Value  json.RawMessage `json:"value,omitempty"`
	Tokens int64           `json:"tokens,omitempty"`
	Cut    bool            `json:"cut,omitempty"`
	Void   bool            `json:"void,omitempty"`
}

// An entry is all that is known of one step.
type entry struct {
	seam.Step
	note

	// asked and ended are places in the order of the records.
	asked, ended int
	// wanted is the last pass that asked for it, and ran the last in which it was under way.
	wanted, ran int
	outdated    bool
	builtOn     bool // its child has had a follow-up, or its change was applied
	replaced    bool

	// receipt is set if a child has its work, and the step has no end on record.
	receipt seam.Receipt
	live    bool
	// mended is set if the step had failed, and a person has since had its child finish the work.
	mended *seam.Result
}

func (e *entry) kind() script.Kind { return script.Kind(e.Kind) }

func (e *entry) reads() []string {
	switch kind := e.kind(); {
	case kind == script.Ask:
		return []string{anywhere}
	case kind == script.Agent || kind == script.Apply || !e.Apart:
		return []string{workspace, e.Target}
	}
	return []string{e.Target}
}

func (e *entry) writes() []string {
	if e.Void {
		return nil
	}
	places := []string{anywhere}
	if e.writesWorkspace() || e.kind() == script.Apply {
		places = append(places, workspace)
	}
	if e.Target != "" && (e.Writer || e.kind() == script.Send) {
		places = append(places, e.Target)
	}
	return places
}

// writesWorkspace leaves out an apply, which is safe to repeat.
func (e *entry) writesWorkspace() bool { return e.Writer && !e.Apart }

func (e *entry) isOver() bool { return e.State == completed || e.State == failed }

// isUsable reports whether a call can take the step's result, or its work so far. A failed
// one runs again, unless the script has built on its child.
func (e *entry) isUsable() bool {
	if e.isOver() {
		return e.Value != nil && (e.State == completed || e.builtOn)
	}
	return e.receipt.ID != "" || e.Try > 0
}

// record returns the step as it is stored in this pass.
func (e *entry) record(pass int) seam.Step {
	step := e.Step
	e.Pass = pass
	step.Journal, _ = json.Marshal(e.note) // Its value is JSON already.
	e.New = false
	return step
}

// A journal holds the steps of all of a run's passes.
type journal struct {
	pass, clock int
	entries     []*entry // in the order in which they were asked for
	byKey       map[string][]*entry
	// spent has the ids that no new step may get.
	spent map[string]bool
	// written has, for each place, the end of the last writer that the script has heard of in this pass.
	written map[string]int
}

// readJournal returns the journal for the pass that follows these records.
func readJournal(records []seam.Step) *journal {
	j := &journal{byKey: map[string][]*entry{}, spent: map[string]bool{}, written: map[string]int{}}
	byID := map[string]*entry{}
	for _, step := range records {
		j.clock++
		var n note
		if json.Unmarshal(step.Journal, &n) != nil {
			continue // At worst, its step runs again.
		}
		if n.Pass != j.pass {
			j.endPass(byID)
			j.pass = n.Pass
		}
		if n.New || byID[step.ID] == nil { // It may take the id of one that never began.
			byID[step.ID] = &entry{asked: j.clock}
		}
		e := byID[step.ID]
		e.wanted = j.pass
		if step.State == running {
			e.ran = j.pass
		}
		if step.State != reused {
			step.Journal, n.New = nil, false
			e.Step, e.note, e.ended = step, n, j.clock
		}
	}
	j.endPass(byID)
	j.pass++
	j.link(byID)
	return j
}

// endPass outdates what the pass had no use for, if it has written where that reads.
func (j *journal) endPass(entries map[string]*entry) {
	written := map[string]bool{}
	for _, e := range entries {
		if e.ran == j.pass {
			for _, place := range e.writes() {
				written[place] = true
			}
		}
	}
	for _, e := range entries {
		e.outdated = e.outdated || e.wanted < j.pass && slices.ContainsFunc(e.reads(), func(place string) bool { return written[place] })
	}
}

func (j *journal) link(byID map[string]*entry) {
	j.entries = slices.SortedFunc(maps.Values(byID), func(a, b *entry) int { return a.asked - b.asked })
	builtOn := map[string]bool{}
	for _, e := range j.entries {
		if e.kind() == script.Send || e.kind() == script.Apply {
			builtOn[e.Target] = builtOn[e.Target] || !e.Void
		}
		if cut := byID[e.Replaces]; cut != nil && e.ran != 0 {
			cut.replaced = true
		}
	}
	for _, e := range j.entries {
		e.builtOn = e.kind() == script.Agent && e.Child != "" && builtOn[e.Child]
		j.byKey[e.Key] = append(j.byKey[e.Key], e)
	}
}

func keyOf(work script.Work) string {
	text, _ := json.Marshal(work) // It has been read from JSON.
	return fmt.Sprintf("%.12x", sha256.Sum256(text))
}

// claim returns the earliest step with this key that this pass can still use, or nil.
func (j *journal) claim(key string) *entry {
	for _, e := range j.byKey[key] {
		missed := func(place string) bool { return j.written[place] > e.asked }
		if e.wanted < j.pass && e.isUsable() && !e.outdated && !slices.ContainsFunc(e.reads(), missed) {
			e.wanted = j.pass
			return e
		}
	}
	return nil
}

// isHalfDone reports whether the step may have left half a change in the workspace, and has not been repeated.
func (e *entry) isHalfDone() bool { return e.Cut && e.writesWorkspace() && !e.replaced }

// halfDone returns a step with this key that isHalfDone, or nil.
func (j *journal) halfDone(key string) *entry {
	if i := slices.IndexFunc(j.byKey[key], (*entry).isHalfDone); i >= 0 {
		return j.byKey[key][i]
	}
	return nil
}

// add gives a new step its id. That is the id of an earlier one which never began, if there
// is one, so that a message which waits under its key is not sent twice.
func (j *journal) add(e *entry) {
	for n := 1; e.ID == "" || j.spent[e.ID]; n++ {
		e.ID = fmt.Sprintf("%s-%d", e.Key, n)
	}
	j.clock++
	j.spent[e.ID], e.asked, e.New = true, j.clock, true
}

// end notes that a step has ended in this pass.
func (j *journal) end(e *entry) {
	j.clock++
	e.ended = j.clock
}

// heard notes that the script is being given a step's result.
func (j *journal) heard(e *entry) {
	for _, place := range e.writes() {
		j.written[place] = max(j.written[place], e.ended)
	}
}
