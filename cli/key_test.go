package cli

import (
	"syscall"
	"testing"
)

func TestAKeyMakesAStartSafeToRepeat(t *testing.T) {
	release := make(chan struct{})
	w := newWorld(t, cues{"Work.": sayAfter(release, "Done once.")})
	var starts []*process
	for range 3 {
		starts = append(starts, w.spawn("start", "-p", "codex", "--key", "nightly", "Work."))
	}
	ids := map[string]bool{}
	for _, start := range starts {
		ids[start.exits(0)] = true
	}
	equal(w, "ids", len(ids), 1)

	impatient := w.spawn("run", "-q", "-p", "codex", "--key", "nightly", "Work.")
	impatient.prints("already has this key")
	w.endsAt(syscall.SIGINT, impatient.Cmd, exitAborted)
	w.spawn("run", "-p", "codex", "--key", "nightly", "--timeout", "10ms", "Work.").exits(exitTimeout)
	w.spawn("run", "-p", "codex", "--key", "nightly", "--timeout", "10ms", "--events", "Work.").exits(exitTimeout)
	w.spawn("run", "-p", "codex", "--key", "", "Work.").exits(exitUsage)
	close(release)
	equal(w, "the answer", w.run("run", "-p", "codex", "--key", "nightly", "Work."), "Done once.\n")
	equal(w, "children and requests", [2]int{len(w.children()), len(w.Model.Requests())}, [2]int{1, 1})
	equal(w, "the key", w.children()[0].Key, "nightly")
}
