package worktree

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
)

// Snapshots hold the files' own bytes and modes. Where git converts line ends or ignores
// modes, a clean checkout so differs from its commit. Nobody should see that as work.

// conversionsFile, in the store, holds the checkout's settings for that.
const conversionsFile = "conversions"

// unfiltered leaves only the conversions that run no program.
const unfiltered = "* -filter -ident -working-tree-encoding !diff\n"

var plainSetting = regexp.MustCompile(`(?m)^core\.(\w+)(?: (\w*))?$`)

// conversionSettings turns the output of git config --get-regexp into a section of settings.
func conversionSettings(listed string) string {
	var section strings.Builder
	section.WriteString("[core]\n")
	for _, setting := range plainSetting.FindAllStringSubmatch(listed, -1) {
		fmt.Fprintf(&section, "\t%s = %s\n", setting[1], cmp.Or(setting[2], "true"))
	}
	return section.String()
}

// Shown returns the commit that the agent and the user know as the tree's start.
func (s State) Shown() string { return cmp.Or(s.Converted, s.Base) }

// commitConverted sets Converted, if git would commit the checkout as anything but Base.
func (t *Tree) commitConverted(ctx context.Context) error {
	if t.Head == "" || t.Head == t.Base {
		return nil
	}
	differing, err := t.git(t.dir).Fields(ctx, "diff-tree", "-r", "-z", "--name-only", "--no-renames", t.Head, t.Base)
	if err == nil {
		err = t.makeRepository(t.Head)
	}
	if err != nil {
		return err
	}
	// No agent has touched its repository yet.
	g := t.git(t.Checkout).WithEnv("GIT_DIR="+t.repository(), "GIT_OBJECT_DIRECTORY="+filepath.Join(t.store(), "objects"))
	if _, err := g.Line(ctx, "read-tree", t.Head); err != nil {
		return err
	}
	converted, err := snapshotOf(ctx, g, differing)
	if err == nil && converted != t.Applied {
		t.Converted, err = t.commit(ctx, converted)
	}
	return err
}
