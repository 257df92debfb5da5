package seam

import (
	"os"
	"slices"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/proc"
	"github.com/dsh-gateway/dsh-gateway/internal/store"
)

// PruneOptions say which trees to delete.
type PruneOptions struct {
	// OlderThan spares a tree that was live more recently than this.
	OlderThan time.Duration
	// Chats deletes chats too. They are spared otherwise, as an editor lists them.
	Chats bool
	// DryRun deletes nothing.
	DryRun bool
}

// Prune deletes the settled trees of every workspace, with their transcripts and
// results, and returns the ids of their children. It spares a tree in which a
// sent message still waits. Only a person may prune.
func (c *Caller) Prune(options PruneOptions) ([]string, error) {
	if c.role != rolePerson {
		return nil, refuse(CodeUnauthorized, "only a person may prune; ask the user to")
	}
	s := c.service
	children, err := c.List(ScopeAll)
	if err != nil {
		return nil, err
	}
	cutoff := time.Now().Add(-options.OlderThan).UnixMilli()
	pruned := []string{}
	// A few trees at a time, so that running children get their turn to write.
	for batch := range slices.Chunk(children, 100) {
		var ids []string
		err := s.db.Update(func(tx *store.Tx) error {
			for _, top := range batch {
				if top.Parent != "" || top.Mode == ChatMode && !options.Chats {
					continue
				}
				for _, child := range prunable(tx, top, cutoff) {
					ids = append(ids, child.ID)
					if !options.DryRun {
						tx.Delete(child)
					}
				}
			}
			return nil
		})
		if err != nil {
			return pruned, err
		}
		pruned = append(pruned, ids...)
	}
	if !options.DryRun {
		s.sweepRunDirs()
	}
	return pruned, nil
}

// prunable returns the whole tree, or nothing.
func prunable(tx *store.Tx, top Child, cutoff int64) []*store.Child {
	tree := append(these(top.ID)(tx), tx.Descendants(top.ID)...)
	sent := func(m *store.Message) bool { return m.Kind == kindMessage }
	for _, child := range tree {
		if child.Phase != phaseSettled || child.SinceMs > cutoff || slices.ContainsFunc(tx.Pending(child.ID), sent) {
			return nil
		}
	}
	return tree
}

// sweepRunDirs removes what owners left when they died before recording a claim
// or after recording its end.
func (s *Service) sweepRunDirs() {
	entries, _ := os.ReadDir(s.runDirs()) // There may be none yet.
	for _, entry := range entries {
		// A new directory gets its lease a moment after it is made.
		info, err := entry.Info()
		if dir := s.runDir(entry.Name()); err == nil && time.Since(info.ModTime()) > time.Minute && !proc.Held(dir.lease()) {
			dir.remove()
		}
	}
}
