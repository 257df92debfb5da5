package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/disk"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/git"
)

// A Branch is a commit in the checkout's repository that was made of a snapshot.
type Branch struct {
	Commit   string `json:"commit"`
	Snapshot string `json:"snapshot"`
}

// A BranchError says why a branch cannot be made as it was asked for.
type BranchError string

func (e BranchError) Error() string { return string(e) }

func cannotBranch(format string, args ...any) error { return BranchError(fmt.Sprintf(format, args...)) }

// Branch commits the change on a new branch of the checkout's repository, as its user, and
// leaves its files, index and HEAD alone. The commit holds none of the user's uncommitted
// work. Its parent is the commit that the tree started from, or else the checkout's present
// one, which may have that work by now. The error is Conflicts if the change fits neither.
func (d Diff) Branch(ctx context.Context, name, message string, how Delivery) (Outcome, error) {
	t := d.tree
	checkout, err := t.lockCheckout()
	if err != nil {
		return Outcome{}, err
	}
	defer func() { _ = checkout.Close() }()
	user := userGit(t.env, t.Target()).WithEnv(identity(t.env)...)
	if err := checkBranchName(ctx, user, name); err != nil {
		return Outcome{}, err
	}
	p, err := d.part(ctx, t.Base, how.Paths)
	if err != nil || len(p.changes) == 0 {
		return Outcome{}, err
	}
	deltas, err := t.deltas(ctx, t.Base, p.snapshot)
	if err != nil {
		return Outcome{}, err
	}
	if err := cmp.Or(t.vet(deltas, how), checkUnfiltered(ctx, user, deltas)); err != nil {
		return Outcome{}, err
	}
	parent, content, err := t.fit(ctx, user, p.snapshot, deltas)
	if err != nil {
		return Outcome{}, err
	}
	// The commit waits in the store, so that a trial leaves nothing in the repository.
	commit, err := user.WithEnv("GIT_OBJECT_DIRECTORY="+filepath.Join(t.store(), "objects")).Run(ctx, message, "commit-tree", "--no-gpg-sign", "-p", parent, content)
	outcome := Outcome{Changes: p.changes, Remaining: p.remaining, Parent: parent}
	if err != nil || how.DryRun {
		return outcome, err
	}
	outcome.Commit = strings.TrimSpace(commit)
	if err := t.publish(ctx, user, name, outcome.Commit, parent); err != nil {
		return Outcome{}, err
	}
	if p.remaining == 0 {
		t.Branch = &Branch{Commit: outcome.Commit, Snapshot: d.snapshot}
		_ = t.save() // The branch is made. Without the record, a prune only spares the copy.
	}
	return outcome, nil
}

// identity returns the variables by which a user tells git who they are.
func identity(env []string) []string {
	return slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return !slices.Contains([]string{"GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL", "EMAIL", "TZ"}, name)
	})
}

const heads = "refs/heads/"

func checkBranchName(ctx context.Context, user git.Runner, name string) error {
	// Git would take a name such as @{-1} for that of another branch.
	if meant, err := user.Line(ctx, "check-ref-format", "--branch", name); err != nil || meant != name {
		return cannotBranch("git does not allow %q as the name of a branch; choose another", name)
	}
	refs, err := user.Line(ctx, "for-each-ref", "--format=%(refname)", heads)
	current, _ := user.Optional(ctx, "symbolic-ref", "--quiet", "HEAD") // It may have no commit yet.
	for _, ref := range strings.FieldsFunc(refs+"\n"+current, isNewline) {
		if strings.HasPrefix(ref+"/", heads+name+"/") || strings.HasPrefix(heads+name, ref+"/") {
			return cannotBranch("there is already a branch %q; choose another name", strings.TrimPrefix(ref, heads))
		}
	}
	return err
}

// checkUnfiltered refuses a file that git would not commit as it is, such as one for LFS or
// one to be encrypted. No filter may run, as it may be a script that the agent has changed.
func checkUnfiltered(ctx context.Context, user git.Runner, deltas []delta) error {
	output, err := user.Run(ctx, pathsOf(deltas, func(d delta) entry { return d.to }), "check-attr", "-z", "--stdin", "filter", "working-tree-encoding")
	for record := range slices.Chunk(strings.Split(output, "\x00"), 3) {
		if len(record) == 3 && record[2] != "unspecified" && record[2] != "unset" {
			return cannotBranch("%q has the attribute %s=%s, and the gateway converts no file so; apply the change without a branch, and commit it", record[0], record[1], record[2])
		}
	}
	return err
}

// pathsOf lists for git the files that one side of the deltas has.
func pathsOf(deltas []delta, side func(delta) entry) string {
	var list strings.Builder
	for _, d := range deltas {
		if side(d).mode != modeAbsent {
			list.WriteString(d.path + "\x00")
		}
	}
	return list.String()
}

// fit returns a commit that the deltas, which lead from Base to snapshot, can be made in,
// and its tree with them.
func (t *Tree) fit(ctx context.Context, user git.Runner, snapshot string, deltas []delta) (parent, content string, err error) {
	err = cannotBranch("the checkout has no commit to branch from; make one, or apply the change without a branch")
	for _, candidate := range []string{t.Head, "HEAD"} {
		// The first is lost after an amend and a collection.
		if parent, _ = user.Optional(ctx, "rev-parse", "--quiet", "--verify", candidate+"^{commit}"); parent == "" {
			continue
		}
		content, err = t.fitTo(ctx, parent, snapshot, deltas)
		if _, conflicts := errors.AsType[Conflicts](err); !conflicts {
			break
		}
	}
	return parent, content, err
}

func (t *Tree) fitTo(ctx context.Context, parent, snapshot string, deltas []delta) (string, error) {
	from, err := t.asCommitted(ctx, parent, t.Base, deltas, func(d delta) entry { return d.from })
	if err != nil {
		return "", err
	}
	to, err := t.asCommitted(ctx, parent, snapshot, deltas, func(d delta) entry { return d.to })
	if err != nil {
		return "", err
	}
	content, conflicts, err := t.graft(ctx, from, to, parent)
	if err != nil {
		return "", err
	} else if conflicts != nil {
		return "", conflicts
	}
	return content, cmp.Or(t.onlyChanged(ctx, parent, content, deltas), t.allDeleted(ctx, parent, content, deltas))
}

// allDeleted returns Conflicts for the deltas that delete a file which parent lacks, such as
// an untracked one or a submodule's. A commit would lose the deletion, and if the file was
// renamed, it would hold the user's uncommitted work.
func (t *Tree) allDeleted(ctx context.Context, parent, content string, meant []delta) error {
	found, err := t.deltas(ctx, parent, content)
	if err != nil {
		return err
	}
	changed := namesIn(found)
	var lost Conflicts
	for _, d := range meant {
		if d.to.mode == modeAbsent && !changed[d.path] {
			lost = append(lost, d.path)
		}
	}
	if lost != nil {
		return lost
	}
	return nil
}

// asCommitted returns the tree of parent, with the files of the deltas as git would commit
// them from a snapshot: with line ends converted, and modes ignored, if the checkout has it so.
func (t *Tree) asCommitted(ctx context.Context, parent, snapshot string, deltas []delta, side func(delta) entry) (string, error) {
	scratch := filepath.Join(t.dir, "commit")
	files, repository := filepath.Join(scratch, "files"), filepath.Join(scratch, "git")
	defer func() { _ = disk.RemoveAll(scratch) }()
	err := cmp.Or(disk.RemoveAll(scratch), os.MkdirAll(files, 0o700), writeFiles(repository, map[string]string{
		"HEAD": parent + "\n", "refs/.keep": "", "info/attributes": unfiltered,
		"config": readOptional(filepath.Join(t.store(), "config")) + readOptional(filepath.Join(t.store(), conversionsFile)),
	}))
	if err != nil {
		return "", err
	}
	plain, discard, err := t.withIndexOf(ctx, files, snapshot)
	defer discard()
	if err == nil {
		_, err = plain.Run(ctx, pathsOf(deltas, side), "checkout-index", "-z", "--stdin")
	}
	converting := t.git(files).WithEnv("GIT_DIR="+repository, "GIT_OBJECT_DIRECTORY="+filepath.Join(t.store(), "objects"))
	if err == nil {
		_, err = converting.Line(ctx, "read-tree", parent)
	}
	if err != nil {
		return "", err
	}
	names := make([]string, len(deltas))
	for i, d := range deltas {
		names[i] = d.path
	}
	return snapshotOf(ctx, converting, names)
}

// publish gives the checkout's repository a commit of the store's. The branch appears
// last and in one step, so a crash leaves at most objects that git will collect.
func (t *Tree) publish(ctx context.Context, user git.Runner, name, commit, parent string) error {
	pack, err := t.git(t.dir).Run(ctx, commit+"\n^"+parent+"\n", "pack-objects", "--quiet", "--revs", "--stdout", "--window=0")
	if err != nil {
		return err
	}
	user = user.WithConfig("core.fsync=objects,reference")
	if _, err := user.Run(ctx, pack, "unpack-objects", "-q"); err != nil {
		return err
	}
	_, err = user.Line(ctx, "update-ref", "-m", "dsh-gateway: created", heads+name, commit, "") // Only if there is none.
	return err
}

// onABranch reports whether a branch of the checkout still has all of the change.
func (d Diff) onABranch(ctx context.Context) bool {
	t := d.tree
	if t.Branch == nil || t.Branch.Snapshot != d.snapshot {
		return false
	}
	holder, err := userGit(t.env, t.Target()).Line(ctx, "for-each-ref", "--count=1", "--contains", t.Branch.Commit, heads, "refs/remotes")
	return err == nil && holder != ""
}
