package review

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/git"
)

var errNoRoom = errors.New("the prompt has no room for this diff")

// A Scope says which work in a checkout to review. With nothing set, that is all
// uncommitted work, untracked files included.
type Scope struct {
	// Since adds the commits since HEAD branched from this ref.
	Since string
	// Staged leaves out what is not in the index.
	Staged bool
}

// Collect returns the work in the checkout that holds dir, and in its submodules.
// It leaves the index alone, and runs none of the checkout's filters or drivers.
func Collect(ctx context.Context, dir string, scope Scope, env []string) (Change, error) {
	root, err := gitIn(dir, env).Line(ctx, "rev-parse", "--show-toplevel")
	if err != nil {
		return Change{}, refusal(ctx, "a review needs git and a checkout (%v); run it in one, or give one as the cwd", err)
	}
	g, err := gitIn(root, env).WithoutFilters(ctx)
	if err != nil {
		return Change{}, err
	}
	c := collector{Change: Change{Root: root, Staged: scope.Staged, submodules: map[string]string{}, index: g}, env: env}
	if c.emptyTree, err = g.Line(ctx, "hash-object", "-t", "tree", os.DevNull); err != nil {
		return Change{}, err
	}
	if c.gitDir, err = g.Line(ctx, "rev-parse", "--absolute-git-dir"); err != nil {
		return Change{}, err
	}
	if c.Base, err = c.baseOf(ctx, g, scope.Since); err != nil {
		return Change{}, err
	}
	if c.scratch, err = os.MkdirTemp("", "dsh-gateway-review-"); err != nil {
		return Change{}, err
	}
	defer func() { _ = os.RemoveAll(c.scratch) }()
	if err := c.read(ctx, repository{base: c.Base, lister: g, differ: g}); err != nil {
		return Change{}, err
	}
	if err := c.withhold("", env); err != nil {
		return Change{}, err
	}
	c.settle()
	return c.Change, nil
}

// A collector gathers a change from a checkout, one repository after another.
type collector struct {
	Change
	env                        []string
	emptyTree, gitDir, scratch string
}

// A repository is the checkout's own, or a submodule.
type repository struct {
	// prefix is the way to it from the top, with a slash at the end.
	prefix string
	depth  int
	base   string
	// commit, if set, stands in for its index.
	commit string
	// lister obeys the repository's own settings, so it only lists names. differ reads files.
	lister, differ git.Runner
}

// gitIn has the user's whole environment, so that the change is the one they see.
func gitIn(dir string, env []string) git.Runner {
	return git.In(dir, env).WithConfig("core.quotePath=false", "core.splitIndex=false", "diff.autoRefreshIndex=true")
}

// baseOf returns the commit to compare with, or the empty tree.
func (c *collector) baseOf(ctx context.Context, g git.Runner, ref string) (string, error) {
	if ref == "" {
		if commit, err := g.Line(ctx, "rev-parse", "--verify", "HEAD"); err == nil {
			return commit, nil
		}
		return c.emptyTree, nil
	}
	commit, err := g.Line(ctx, "merge-base", "--end-of-options", ref, "HEAD")
	if err == nil {
		return commit, nil
	}
	remedy := "check the name, and fetch that branch"
	if shallow, _ := g.Line(ctx, "rev-parse", "--is-shallow-repository"); shallow == "true" {
		remedy = "this clone is shallow, so run git fetch --unshallow origin '+refs/heads/*:refs/remotes/origin/*'"
	}
	return "", refusal(ctx, "the base %q is not a commit that shares history with HEAD (%v); %s", ref, err, remedy)
}

// read adds the edits of a repository, and then those of its submodules.
func (c *collector) read(ctx context.Context, r repository) (err error) {
	if r.differ, err = c.withOwnIndex(ctx, r); err != nil {
		return err
	}
	if !c.Staged {
		if err := c.trackAll(ctx, r); err != nil {
			return err
		}
	}
	listing, err := r.differ.Fields(ctx, c.diffCommand(r, "--name-status", "-z", "--")...)
	if err != nil {
		return err
	}
	edits := editsOf(git.Changes(listing))
	if total := len(c.edits) + len(edits); total > maxFiles {
		return tooMany(ctx, total)
	}
	isFiltered, err := withFilter(ctx, r.lister, edits)
	if err != nil {
		return err
	}
	for _, e := range edits {
		if !isFiltered(e) {
			// One at a time, so that a huge file costs no more than a prompt's worth.
			e.diff, err = r.differ.WithEnv("GIT_LITERAL_PATHSPECS=1").WithLimit(maxDiff, errNoRoom).
				Run(ctx, "", append(c.diffCommand(r, "--"), e.paths...)...)
			if err != nil && !errors.Is(err, errNoRoom) {
				return err
			}
		}
		placed := edit{whole: e.whole, diff: showable(e.diff)}
		for _, path := range e.paths {
			placed.paths = append(placed.paths, r.prefix+path)
		}
		c.edits = append(c.edits, placed)
	}
	return c.readSubmodules(ctx, r, edits)
}

// diffCommand compares only the commit of a submodule. To look inside one, git would
// obey its settings, which a child can have replaced.
func (c *collector) diffCommand(r repository, args ...string) []string {
	command := []string{"diff", "--find-renames", "--no-color", "--no-ext-diff", "--no-textconv", "--ignore-submodules=dirty", "--submodule=short",
		"--src-prefix=a/" + r.prefix, "--dst-prefix=b/" + r.prefix}
	if c.Staged {
		command = append(command, "--cached")
	}
	return slices.Concat(command, []string{r.base}, args)
}

// withOwnIndex returns r.differ with a copy of the index.
func (c *collector) withOwnIndex(ctx context.Context, r repository) (git.Runner, error) {
	dir, err := os.MkdirTemp(c.scratch, "")
	if err != nil {
		return r.differ, err
	}
	g := r.differ.WithEnv("GIT_INDEX_FILE=" + dir + "/index")
	if r.commit != "" {
		_, err := g.Line(ctx, "read-tree", "--no-recurse-submodules", r.commit)
		return g, err
	}
	index, err := gitPath(ctx, r.lister, "index")
	if err != nil {
		return g, err
	}
	if err := git.CopyIndex(index, dir+"/index"); !errors.Is(err, fs.ErrNotExist) {
		return g, err
	}
	return g, nil
}

func gitPath(ctx context.Context, g git.Runner, name string) (string, error) {
	return g.Line(ctx, "rev-parse", "--path-format=absolute", "--git-path", name)
}

// trackAll adds the untracked files to r.differ's index.
func (c *collector) trackAll(ctx context.Context, r repository) error {
	others, err := r.lister.Fields(ctx, "ls-files", "-z", "--others", "--exclude-standard")
	if err != nil {
		return err
	}
	var files []string
	for _, name := range others {
		if dir, nested := strings.CutSuffix(name, "/"); nested {
			c.Unseen = append(c.Unseen, Gap{r.prefix + dir, "it is an untracked repository; review it from inside, and have git ignore it here"})
		} else {
			files = append(files, name)
		}
	}
	if len(files) > maxFiles {
		return tooMany(ctx, len(files))
	}
	// Given ".", git would also look inside each submodule.
	if len(files) > 0 {
		_, err = r.differ.WithEnv("GIT_LITERAL_PATHSPECS=1").Run(ctx, strings.Join(files, "\x00"),
			"add", "--intent-to-add", "--force", "--sparse", "--pathspec-from-file=-", "--pathspec-file-nul")
	}
	return err
}
