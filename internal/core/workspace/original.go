package workspace

import (
	"fmt"
	"path/filepath"
	"strings"
)

// Original returns the directory of the user's own checkout that dir stands in for,
// through any copies of copies. It is "" if dir is in no child's worktree.
func (t *Trees) Original(dir string) (original string, _ error) {
	for owner := t.Home.TreeOwner(dir); owner != ""; owner = t.Home.TreeOwner(dir) {
		child, err := t.Ledger.Find(owner)
		if err != nil {
			return "", fmt.Errorf("cannot tell which checkout %s is a copy of: %w", dir, err)
		}
		tree := child.Descriptor.Worktree
		if tree == nil {
			break
		}
		dir = filepath.Join(tree.Checkout, strings.TrimPrefix(dir, tree.Path))
		original = dir
	}
	return original, nil
}
