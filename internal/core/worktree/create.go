package worktree

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/git"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/paths"
)

// Locate finds the checkout that dir, a path with no links in it, is part of.
func Locate(ctx context.Context, env []string, dir string) (o Origin, err error) {
	g := userGit(env, dir)
	if o.Checkout, err = g.Line(ctx, "rev-parse", "--show-toplevel"); err != nil && strings.Contains(err.Error(), "not a git repository") {
		return o, fmt.Errorf("%s is not in a git checkout: %w; run git init there, or do without a worktree", dir, err)
	} else if err != nil {
		return o, err
	}
	if o.Subdir, err = filepath.Rel(o.Checkout, dir); err != nil || !filepath.IsLocal(o.Subdir) {
		return o, fmt.Errorf("the repository of %s has its files elsewhere, in %s; work there", dir, o.Checkout)
	}
	if o.Subdir == "." {
		return o, nil
	}
	ignored, err := g.Optional(ctx, "check-ignore", ".")
	if ignored != "" {
		return o, fmt.Errorf("git ignores %s, so no change there would be kept; work in another directory, or do without a worktree", dir)
	}
	return o, err
}

// Create makes a tree at dir from the checkout as it is, less the directory omit and
// what git ignores, unless that is included. After an error, dir is for the caller to remove.
func Create(ctx context.Context, env []string, dir string, origin Origin, omit string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	t, err := hold(env, dir)
	if err != nil {
		return err
	}
	defer t.Close()
	t.Origin, t.Inode = origin, inodeOf(origin.Checkout)
	if err := t.borrow(ctx); err != nil {
		return err
	}
	names, err := t.listCheckout(ctx, omit)
	if err != nil {
		return err
	}
	// One job mostly computes, and the other mostly writes. That one gets its own State to read.
	jobs, jobsCtx := errgroup.WithContext(ctx)
	includer := *t
	jobs.Go(func() error { return includer.include(jobsCtx, names, omit) })
	jobs.Go(func() error { return t.takeBase(jobsCtx, names) })
	if err := jobs.Wait(); err != nil {
		return err
	}
	return t.finish(ctx, t.Base)
}

// takeBase makes the base of the named files of the checkout.
func (t *Tree) takeBase(ctx context.Context, names []string) (err error) {
	if t.Applied, err = snapshotOf(ctx, t.git(t.Checkout), names); err != nil {
		return err
	}
	if t.Base, err = t.commit(ctx, t.Applied); err != nil {
		return err
	}
	if err := t.commitConverted(ctx); err != nil {
		return err
	}
	return t.secure(ctx)
}

// listCheckout returns the names that the checkout's own git does not ignore.
func (t *Tree) listCheckout(ctx context.Context, omit string) ([]string, error) {
	names, err := list(ctx, t.Target(), func(dir string) git.Runner { return userGit(t.env, dir) }, nil)
	return t.without(omit, names), err
}

// Fork makes a tree at dir with the same base and furnishings as t, and its changes so far.
func (t *Tree) Fork(ctx context.Context, dir, omit string) error {
	if t.halfSetUp() {
		return errHalfSetUp
	}
	given, err := t.furnishings()
	if err != nil {
		return err
	}
	snapshot, err := t.capture(ctx, given)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	fork, err := hold(t.env, dir)
	if err != nil {
		return err
	}
	defer fork.Close()
	fork.State = t.State
	if err := copyStore(t.store(), fork.store()); err != nil {
		return err
	}
	if err := fork.inherit(ctx, t, given, omit); err != nil {
		return err
	}
	return fork.finish(ctx, snapshot)
}

// inherit furnishes a fork like its source, which has just been captured.
func (t *Tree) inherit(ctx context.Context, source *Tree, given furnishings, omit string) error {
	if source.Vacant() {
		return t.includeAgain(ctx, omit)
	}
	// The agent may have added to what was included, as by installing a package.
	names, err := source.included(ctx, source.git(source.Path()))
	if err != nil {
		return err
	}
	names = slices.AppendSeq(slices.DeleteFunc(names, given.has), maps.Keys(given))
	files := newFolder(source.Path())
	return t.furnish(ctx, source.Path(), slices.DeleteFunc(names, func(name string) bool { return !isFile(files.stat(name)) }))
}

// verbatim overrides every attribute that converts a file, or hides its diff.
const verbatim = "* -text -eol -filter -ident -working-tree-encoding !diff\n"

// leftovers is where Claude Code stages its writes.
const leftovers = "**/.claude/.cc-writes/\n"

// borrow makes the store, with the objects, refs and ignore rules of the checkout.
func (t *Tree) borrow(ctx context.Context) (err error) {
	g := userGit(t.env, t.Checkout)
	var common, format, refs, excludes, conversions string
	for _, query := range []struct {
		answer *string
		args   []string
	}{
		{&common, []string{"rev-parse", "--git-common-dir"}},
		{&format, []string{"rev-parse", "--show-object-format"}},
		{&t.Head, []string{"rev-parse", "--quiet", "--verify", "HEAD^{commit}"}},
		{&refs, []string{"for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/remotes", "refs/tags"}},
		{&conversions, []string{"config", "--get-regexp", `^core\.(autocrlf|eol|filemode)$`}},
		{&excludes, []string{"config", "--path", "core.excludesFile"}},
	} {
		if *query.answer, err = g.Optional(ctx, query.args...); err != nil {
			return err
		}
	}
	common = paths.From(t.Checkout, common)
	files := map[string]string{
		conversionsFile:   conversionSettings(conversions),
		"HEAD":            "ref: refs/heads/none\n",
		"config":          "[core]\n\trepositoryFormatVersion = 1\n\tprotectHFS = true\n[extensions]\n\tobjectFormat = " + format + "\n",
		"refs/.keep":      "",
		"info/attributes": verbatim,
		"info/exclude":    readOptional(excludes) + "\n" + readOptional(filepath.Join(common, "info/exclude")) + "\n" + leftovers,
		// Git follows only a few links of a chain, and a tree may be made from a tree.
		alternates: absoluteLines(readOptional(filepath.Join(common, alternates))) + filepath.Join(common, "objects") + "\n",
	}
	if refs != "" {
		files["packed-refs"] = refs + "\n"
	}
	if shallow := readOptional(filepath.Join(common, "shallow")); shallow != "" {
		files["shallow"] = shallow
	}
	return writeFiles(t.store(), files)
}

const alternates = "objects/info/alternates"

func absoluteLines(text string) string {
	return strings.Join(slices.DeleteFunc(slices.Collect(strings.Lines(text+"\n")), func(line string) bool { return !filepath.IsAbs(line) }), "")
}

// readOptional returns "" for what is no readable, regular file.
func readOptional(path string) string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	data, _ := os.ReadFile(path)
	return string(data)
}

func writeFiles(dir string, files map[string]string) (err error) {
	for name, text := range files {
		path := filepath.Join(dir, name)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600))
	}
	return err
}

// commit returns a commit of a snapshot of the checkout, which is Head if that is one.
func (t *Tree) commit(ctx context.Context, snapshot string) (string, error) {
	g := t.git(t.dir)
	args := []string{"commit-tree", "-m", "Uncommitted work in the checkout", snapshot}
	if t.Head != "" {
		if tree, err := g.Line(ctx, "rev-parse", t.Head+"^{tree}"); err != nil || tree == snapshot {
			return t.Head, err
		}
		args = append(args, "-p", t.Head)
	}
	return g.Line(ctx, args...)
}

// finish makes the agent's repository and the copy.
func (t *Tree) finish(ctx context.Context, snapshot string) error {
	if err := t.makeRepository(t.Shown()); err != nil {
		return err
	}
	if err := t.fill(ctx, snapshot); err != nil {
		return err
	}
	if err := t.makeIndex(ctx, snapshot); err != nil {
		return err
	}
	return t.save()
}

// makeIndex makes the agent's from the store's, which has the snapshot and knows that the files are fresh.
func (t *Tree) makeIndex(ctx context.Context, snapshot string) error {
	ours, theirs := filepath.Join(t.store(), "index"), filepath.Join(t.repository(), "index")
	if snapshot != t.Shown() {
		_, err := t.git(t.Path()).Line(ctx, "read-tree", "--reset", "--index-output="+theirs, t.Shown())
		return err
	}
	// Git would first read again each file that is as young as the index. The time tells it which those are.
	return git.CopyIndex(ours, theirs)
}

// makeRepository makes the agent's. It converts line ends and modes as the checkout's
// does, unless that makes no difference to the files.
func (t *Tree) makeRepository(head string) error {
	files := map[string]string{"HEAD": head + "\n", "refs/.keep": ""}
	for _, name := range []string{"config", "info/attributes", "info/exclude", "packed-refs", "shallow", alternates} {
		if text := readOptional(filepath.Join(t.store(), name)); text != "" {
			files[name] = text
		}
	}
	if head != t.Base {
		files["config"] += readOptional(filepath.Join(t.store(), conversionsFile))
		files["info/attributes"] = unfiltered
	}
	files[alternates] += filepath.Join(t.store(), "objects") + "\n"
	return writeFiles(t.repository(), files)
}
