package seam

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/dsh-gateway/dsh-gateway/internal/core/store"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/proc"
)

// A runDir holds the files of one activation.
type runDir string

func (s *Service) runDirs() string { return filepath.Join(s.options.Home, "run") }

func (s *Service) runDir(activation string) runDir {
	return runDir(filepath.Join(s.runDirs(), activation))
}

func (d runDir) lease() string   { return filepath.Join(string(d), "lease") }
func (d runDir) socket() string  { return filepath.Join(string(d), "owner") }
func (d runDir) scratch() string { return filepath.Join(string(d), "scratch") }

// remove leaves what it cannot delete to Prune.
func (d runDir) remove() { _ = os.RemoveAll(string(d)) }

// dead reports whether the child is recorded as live while its owner and its
// runtime are both gone. The kernel decides that, so no timeout is involved.
func (s *Service) dead(child *store.Child) bool {
	return child.Activation != "" && s.ownerless(child.Activation)
}

func (s *Service) ownerless(activation string) bool {
	_, ours := s.leases.Load(activation)
	return !ours && !proc.Held(s.runDir(activation).lease())
}

// recover buries the dead. Whoever is about to rely on a child being live calls
// it first; it costs one read unless one of the suspects has died.
func (s *Service) recover(suspects func(*store.Tx) []*store.Child) error {
	found := false
	err := s.db.View(func(tx *store.Tx) error {
		found = slices.ContainsFunc(suspects(tx), s.dead)
		return nil
	})
	if err != nil || !found {
		return err
	}
	return s.buryDead()
}

func (s *Service) buryDead() error {
	var buried []runDir
	err := s.db.Update(func(tx *store.Tx) error {
		// Deepest first, so that a parent's end takes account of its children's.
		for _, listed := range tx.Live() {
			if child := tx.Child(listed.ID); child != nil && s.dead(child) {
				buried = append(buried, s.runDir(child.Activation))
				bury(tx, child)
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, dir := range buried {
		dir.remove()
	}
	return nil
}

// these makes the children with the given ids the suspects of a recovery.
func these(ids ...string) func(*store.Tx) []*store.Child {
	return func(tx *store.Tx) (children []*store.Child) {
		for _, id := range ids {
			if child := tx.Child(id); child != nil {
				children = append(children, child)
			}
		}
		return children
	}
}

// cutResult rebuilds from the transcript what the child's last turn had produced.
func cutResult(tx *store.Tx, child *store.Child, outcome Outcome) Result {
	var sum tally
	var began, last Event
	for after, more := child.TurnSeq-1, true; more; after = last.Seq {
		events := readEvents(tx, child.ID, after)
		for _, last = range events {
			sum.add(last)
			if last.Seq == child.TurnSeq {
				began = last
			}
		}
		more = len(events) == eventPage
	}
	if child.Phase != phaseRunning {
		sum.usage = Usage{} // The turn's own result has counted it.
	}
	return sum.result(child, explain(outcome, Mode(child.Mode)), last.Time.Sub(began.Time))
}
