package review

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/git"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

const (
	// maxDiff leaves most of a model's window for reading the code around a change.
	maxDiff  = 200 << 10
	maxFiles = 1000
)

var errNoRoom = errors.New("the prompt has no room for this diff")

// A Change is the difference between a commit and the files in a checkout.
type Change struct {
	// Root is the top of the checkout, where all paths start.
	Root string `json:"cwd"`
	// Base is the commit, or the empty tree if there is none yet.
	Base  string   `json:"base"`
	Files []string `json:"files"`
	// Omitted are the files whose diffs are not in the prompt: too large, or filtered.
	Omitted []string `json:"omitted,omitempty"`

	diff string
}

// Collect returns the uncommitted work in the checkout that holds dir, untracked
// files included. With a ref, it adds the commits since HEAD branched from that.
// It leaves the index alone, and runs none of the checkout's filters or drivers.
func Collect(ctx context.Context, dir, ref string, env []string) (Change, error) {
	root, err := gitIn(dir, env).Line(ctx, "rev-parse", "--show-toplevel")
	if err != nil {
		return Change{}, refusal(ctx, "a review needs git and a checkout (%v); run it in one, or name one with --cwd", err)
	}
	g, err := gitIn(root, env).WithoutFilters(ctx)
	if err != nil {
		return Change{}, err
	}
	change := Change{Root: root, Files: []string{}}
	if change.Base, err = baseOf(ctx, g, ref); err != nil {
		return Change{}, err
	}
	scratch, err := os.MkdirTemp("", "dsh-gateway-review-")
	if err != nil {
		return Change{}, err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	if g, err = trackingAll(ctx, g, filepath.Join(scratch, "index")); err != nil {
		return Change{}, err
	}
	err = change.read(ctx, g)
	return change, err
}

// read takes each file's diff whole or not at all, so that one huge file does
// not push out the rest.
func (c *Change) read(ctx context.Context, g git.Runner) error {
	changed, err := changedFiles(ctx, g, c.Base)
	if err != nil {
		return err
	}
	if len(changed) > maxFiles {
		return tooMany(ctx, len(changed))
	}
	filtered, err := withFilter(ctx, g, slices.Concat(changed...))
	if err != nil {
		return err
	}
	for _, paths := range changed {
		file := paths[len(paths)-1]
		c.Files = append(c.Files, file)
		if slices.ContainsFunc(paths, func(path string) bool { return filtered[path] }) {
			c.Omitted = append(c.Omitted, file)
			continue
		}
		diff, err := g.WithEnv("GIT_LITERAL_PATHSPECS=1").WithLimit(maxDiff-len(c.diff), errNoRoom).
			Run(ctx, "", append(diffCommand(c.Base, "--"), paths...)...)
		switch {
		case errors.Is(err, errNoRoom):
			c.Omitted = append(c.Omitted, file)
		case err != nil:
			return err
		default:
			c.diff += diff
		}
	}
	return nil
}

// withFilter picks the paths that have a filter. It has not run, and it may be what
// keeps a secret on disk out of the repository.
func withFilter(ctx context.Context, g git.Runner, paths []string) (map[string]bool, error) {
	listing, err := g.Run(ctx, strings.Join(paths, "\x00"), "check-attr", "-z", "--stdin", "filter")
	filtered := map[string]bool{}
	for fields := strings.Split(listing, "\x00"); len(fields) > 3; fields = fields[3:] {
		filtered[fields[0]] = fields[2] != "unspecified" && fields[2] != "unset"
	}
	return filtered, err
}

// diffCommand compares only the commit of a submodule. To look inside one, git would
// obey its settings, which a child can have replaced.
func diffCommand(args ...string) []string {
	return append([]string{"diff", "--find-renames", "--no-color", "--no-ext-diff", "--no-textconv", "--ignore-submodules=dirty", "--submodule=short"}, args...)
}

// gitIn has the user's whole environment, so that the change is the one they see.
func gitIn(dir string, env []string) git.Runner {
	return git.In(dir, env).WithConfig("core.quotePath=false", "core.splitIndex=false")
}

// baseOf returns the commit to compare with, or the empty tree.
func baseOf(ctx context.Context, g git.Runner, ref string) (string, error) {
	if ref != "" {
		commit, err := g.Line(ctx, "merge-base", "--end-of-options", ref, "HEAD")
		if err != nil {
			return "", refusal(ctx, "the base %q is not a commit that shares history with HEAD (%v); check the name, and in a shallow clone run git fetch --unshallow", ref, err)
		}
		return commit, nil
	}
	if commit, err := g.Line(ctx, "rev-parse", "--verify", "HEAD"); err == nil {
		return commit, nil
	}
	return g.Line(ctx, "hash-object", "-t", "tree", os.DevNull)
}

// trackingAll returns a git whose index is a copy at path, which also lists the
// untracked files.
func trackingAll(ctx context.Context, g git.Runner, path string) (git.Runner, error) {
	index, err := g.Line(ctx, "rev-parse", "--path-format=absolute", "--git-path", "index")
	if err != nil {
		return g, err
	}
	if err := copyIndex(index, path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return g, err
	}
	g = g.WithEnv("GIT_INDEX_FILE=" + path)
	untracked, err := g.Fields(ctx, "ls-files", "-z", "--others", "--exclude-standard")
	if err != nil {
		return g, err
	}
	// A directory here is a repository of its own.
	untracked = slices.DeleteFunc(untracked, func(name string) bool { return strings.HasSuffix(name, "/") })
	if len(untracked) > maxFiles {
		return g, tooMany(ctx, len(untracked))
	}
	// Given ".", git would also look inside each submodule.
	if len(untracked) > 0 {
		_, err = g.WithEnv("GIT_LITERAL_PATHSPECS=1").Run(ctx, strings.Join(untracked, "\x00"),
			"add", "--intent-to-add", "--sparse", "--pathspec-from-file=-", "--pathspec-file-nul")
	}
	return g, err
}

// copyIndex keeps the time, by which git knows which of its entries to distrust.
func copyIndex(from, to string) error {
	info, err := os.Stat(from)
	if err != nil {
		return err
	}
	data, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return errors.Join(os.WriteFile(to, data, 0o600), os.Chtimes(to, info.ModTime(), info.ModTime()))
}

// changedFiles returns the path of each changed file, after its old one if it has moved.
func changedFiles(ctx context.Context, g git.Runner, base string) (files [][]string, _ error) {
	listing, err := g.Line(ctx, diffCommand("--name-status", "-z", base, "--")...)
	for fields := strings.Split(listing, "\x00"); err == nil && len(fields) > 2; {
		end := 2
		if strings.HasPrefix(fields[0], "R") {
			end = 3
		}
		files, fields = append(files, fields[1:end]), fields[end:]
	}
	return files, err
}

func tooMany(ctx context.Context, files int) error {
	return refusal(ctx, "at least %d files have changed, and a review takes at most %d; choose a nearer --base, or add generated files to .gitignore", files, maxFiles)
}

// refusal blames the request, unless the cause is that ctx has ended.
func refusal(ctx context.Context, format string, args ...any) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return seam.Errorf(seam.CodeInvalidRequest, format, args...)
}
