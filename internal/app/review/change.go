package review

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/seam"
)

const (
	// maxDiff leaves most of a model's window for reading the code around a change.
	maxDiff  = 200 << 10
	maxFiles = 1000
)

// A Change is the difference between a commit and the files in a checkout.
type Change struct {
	// Root is the top of the checkout, where all paths start.
	Root string `json:"cwd"`
	// Base is the commit, or the empty tree if there is none yet.
	Base  string   `json:"base"`
	Files []string `json:"files"`
	// Omitted are the files whose diffs were too large for the prompt.
	Omitted []string `json:"omitted,omitempty"`

	diff string
}

// Collect returns the uncommitted work in the checkout that holds dir, untracked
// files included. With a ref, it adds the commits since HEAD branched from that.
// It leaves the index alone.
func Collect(ctx context.Context, dir, ref string, env []string) (Change, error) {
	g := git{dir: dir, env: env}
	root, err := g.output(ctx, "rev-parse", "--show-toplevel")
	if err != nil {
		return Change{}, refusal(ctx, "a review needs git and a checkout (%v); run it in one, or name one with --cwd", err)
	}
	g.dir = root
	change := Change{Root: root, Files: []string{}}
	if change.Base, err = g.base(ctx, ref); err != nil {
		return Change{}, err
	}
	scratch, err := os.MkdirTemp("", "dsh-gateway-review-")
	if err != nil {
		return Change{}, err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	if g, err = g.trackingAll(ctx, filepath.Join(scratch, "index")); err != nil {
		return Change{}, err
	}
	err = change.read(ctx, g)
	return change, err
}

// read takes each file's diff whole or not at all, so that one huge file does
// not push out the rest.
func (c *Change) read(ctx context.Context, g git) error {
	changed, err := g.changed(ctx, c.Base)
	if err != nil {
		return err
	}
	if len(changed) > maxFiles {
		return refusal(ctx, "%d files have changed, and a review takes at most %d; choose a nearer --base, or add generated files to .gitignore", len(changed), maxFiles)
	}
	for _, paths := range changed {
		file := paths[len(paths)-1]
		c.Files = append(c.Files, file)
		diff := bounded{room: maxDiff - len(c.diff)}
		err := g.run(ctx, &diff, append([]string{"--literal-pathspecs", "diff", "--find-renames", "--no-color", "--no-ext-diff", "--no-textconv", c.Base, "--"}, paths...)...)
		switch {
		case diff.room < 0:
			c.Omitted = append(c.Omitted, file)
		case err != nil:
			return err
		default:
			c.diff += string(diff.text)
		}
	}
	return nil
}

// A bounded is a buffer that fails once it has no room.
type bounded struct {
	text []byte
	room int
}

func (b *bounded) Write(data []byte) (int, error) {
	if b.room -= len(data); b.room < 0 {
		return 0, io.ErrShortWrite
	}
	b.text = append(b.text, data...)
	return len(data), nil
}

type git struct {
	dir string
	env []string
}

func (g git) run(ctx context.Context, stdout io.Writer, args ...string) error {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "git", append([]string{"-C", g.dir,
		"-c", "core.hooksPath=" + os.DevNull, "-c", "core.fsmonitor=false", "-c", "core.quotePath=false", "-c", "core.splitIndex=false"}, args...)...)
	cmd.Env, cmd.Stdout, cmd.Stderr = g.env, stdout, &stderr
	switch err := cmd.Run(); {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case stderr.Len() > 0:
		return fmt.Errorf("git: %s", bytes.TrimSpace(stderr.Bytes()))
	default:
		return fmt.Errorf("git: %w", err)
	}
}

func (g git) output(ctx context.Context, args ...string) (string, error) {
	var stdout strings.Builder
	err := g.run(ctx, &stdout, args...)
	return strings.TrimSuffix(stdout.String(), "\n"), err
}

func (g git) base(ctx context.Context, ref string) (string, error) {
	if ref != "" {
		commit, err := g.output(ctx, "merge-base", "--end-of-options", ref, "HEAD")
		if err != nil {
			return "", refusal(ctx, "the base %q is not a commit that shares history with HEAD (%v); check the name, and in a shallow clone run git fetch --unshallow", ref, err)
		}
		return commit, nil
	}
	if commit, err := g.output(ctx, "rev-parse", "--verify", "HEAD"); err == nil {
		return commit, nil
	}
	return g.output(ctx, "hash-object", "-t", "tree", os.DevNull)
}

// trackingAll returns a git whose index is a copy at path, which also lists the
// untracked files.
func (g git) trackingAll(ctx context.Context, path string) (git, error) {
	index, err := g.output(ctx, "rev-parse", "--path-format=absolute", "--git-path", "index")
	if err != nil {
		return g, err
	}
	if err := copyIndex(index, path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return g, err
	}
	g.env = append(slices.Clip(g.env), "GIT_INDEX_FILE="+path)
	untracked, err := g.output(ctx, "ls-files", "-z", "--others", "--exclude-standard")
	if err != nil {
		return g, err
	}
	add := []string{"add", "--intent-to-add", "--sparse", "--", "."}
	for name := range strings.SplitSeq(untracked, "\x00") {
		// A directory here is a repository of its own.
		if strings.HasSuffix(name, "/") {
			add = append(add, ":(exclude,literal)"+name)
		}
	}
	return g, g.run(ctx, io.Discard, add...)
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

// changed returns the path of each changed file, after its old one if it has moved.
func (g git) changed(ctx context.Context, base string) (files [][]string, _ error) {
	listing, err := g.output(ctx, "diff", "--find-renames", "--name-status", "-z", base, "--")
	for fields := strings.Split(listing, "\x00"); err == nil && len(fields) > 2; {
		end := 2
		if strings.HasPrefix(fields[0], "R") {
			end = 3
		}
		files, fields = append(files, fields[1:end]), fields[end:]
	}
	return files, err
}

// refusal blames the request, unless the cause is that ctx has ended.
func refusal(ctx context.Context, format string, args ...any) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return seam.Errorf(seam.CodeInvalidRequest, format, args...)
}
