package worktree

import (
	"context"
	"errors"
)

// A Setup is what a command did to the copy before its agent came. The files that it
// made are furnishings, so the two snapshots differ only in those that were there.
type Setup struct {
	// Before has the base, and any change that a fork has inherited.
	Before string `json:"before"`
	// After is the copy as the command left it. It is empty until that has ended well.
	After string `json:"after,omitempty"`
}

var errHalfSetUp = errors.New("the setup of the worktree did not finish; start a new child")

// halfSetUp reports whether a setup runs, has failed or was cut short.
func (s State) halfSetUp() bool { return s.Setup != nil && s.Setup.After == "" }

// BeginSetup keeps all that happens to the copy out of its change, until EndSetup.
func (t *Tree) BeginSetup(ctx context.Context) error {
	before, _, err := t.work(ctx)
	if err != nil {
		return err
	}
	t.Setup = &Setup{Before: before}
	return t.save()
}

// EndSetup takes the copy as it is now for the one that the agent was given.
func (t *Tree) EndSetup(ctx context.Context) error {
	if _, err := t.git(t.Path()).Line(ctx, "read-tree", "--reset", "-i", t.Setup.Before); err != nil {
		return err
	}
	names, err := others(ctx, t.git(t.Path()))
	if err != nil {
		return err
	}
	given, files := furnishings{}, newFolder(t.Path())
	for _, name := range names {
		if info := files.stat(name); info != nil && !isMountPoint(info) {
			given[name] = stamp(info)
		}
	}
	if err := t.saveFurnishings(given); err != nil {
		return err
	}
	if t.Setup.After, err = t.capture(ctx, given); err != nil {
		return err
	}
	return t.save()
}

// work returns a snapshot of the base with only the agent's changes, and what the copy was given.
func (t *Tree) work(ctx context.Context) (snapshot string, given furnishings, err error) {
	if t.halfSetUp() {
		return t.Setup.Before, nil, nil
	}
	if given, err = t.furnishings(); err != nil {
		return "", nil, err
	}
	if snapshot, err = t.capture(ctx, given); err != nil || t.Setup == nil || t.Setup.Before == t.Setup.After || t.Vacant() {
		return snapshot, given, err
	}
	// Where the agent has written over the setup's lines, the lines are the agent's.
	snapshot, _, err = t.graft(ctx, t.Setup.After, snapshot, t.Setup.Before, "--theirs")
	return snapshot, given, err
}
