package review

import (
	"context"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/git"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/paths"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/rules"
	"github.com/dsh-gateway/dsh-gateway/seam"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

const maxFiles = 1000

// A Change is the difference between a commit and a checkout's files, its index or
// a child's worktree.
type Change struct {
	// Root is the top of the checkout or worktree, where all paths start.
	Root string `json:"cwd"`
	// Base is the commit, or the empty tree if there is none yet.
	Base   string `json:"base"`
	Staged bool   `json:"staged,omitempty"`
	// Child is the id of the child whose change this is.
	Child string   `json:"child,omitempty"`
	Files []string `json:"files"`
	// Omitted are the files whose diffs are not in the prompt: too large, binary or filtered.
	Omitted []string `json:"omitted,omitempty"`
	// Unseen are the parts of the change that no reviewer can be given.
	Unseen []Gap `json:"unseen,omitempty"`
	// Steering are the changed files on whose account the project's instructions are left out.
	Steering []string `json:"steering,omitempty"`
	// Withheld are the assets that no model may read. Any other such file is unseen.
	Withheld []string `json:"withheld,omitempty"`

	edits []edit
	// submodules has the base of each submodule whose files are among the edits.
	submodules map[string]string
	// index reads what is staged.
	index git.Runner
}

// A Gap is a file or directory whose part in a change is unknown.
type Gap struct {
	Path   string `json:"path"`
	Reason string `json:"reason"`
}

// An edit is what a change does to one file.
type edit struct {
	// paths has the file's path, after its old one if it has moved.
	paths []string
	// whole is set if the file is new or deleted.
	whole bool
	// diff is empty if the prompt cannot or may not show it.
	diff string
}

func (e edit) path() string { return e.paths[len(e.paths)-1] }

func editsOf(files []seam.FileChange) (edits []edit) {
	for _, file := range files {
		paths := slices.DeleteFunc([]string{file.From, file.Path}, func(path string) bool { return path == "" })
		edits = append(edits, edit{paths: paths, whole: file.Status == "added" || file.Status == "deleted"})
	}
	return edits
}

// placeholder matches what git prints in place of a file's lines. It calls text binary too,
// if an attribute says so or the text has one NUL in it.
var placeholder = regexp.MustCompile(`(?m)^(Binary files |GIT binary patch$|\* Unmerged path )`)

// showable returns diff, unless it hides the file's lines or could never fit.
func showable(diff string) string {
	if len(diff) > maxDiff || placeholder.MatchString(diff) {
		return ""
	}
	return diff
}

// withhold takes out the files that no model may read. origin is the user's checkout if
// the change is in a worktree of it.
func (c *Change) withhold(origin string, env []string) error {
	restrictions, err := rules.Read(driver.Spec{Workspace: c.Root, Origin: origin, Env: env})
	if err != nil {
		return err
	}
	root := paths.Resolve(c.Root)
	c.edits = slices.DeleteFunc(c.edits, func(e edit) bool {
		for _, path := range e.paths {
			switch rule := restrictions.Forbids(rules.Denials, filepath.Join(root, path), false); {
			case rule == "":
				continue
			case isAsset(e.paths[0]) && isAsset(e.path()):
				c.Withheld = append(c.Withheld, e.path())
			default:
				c.Unseen = append(c.Unseen, Gap{e.path(), "no model may read it, by " + rule})
			}
			return true
		}
		return false
	})
	return nil
}

// settle lists the files, and keeps the diffs that the prompt has room for.
func (c *Change) settle() {
	slices.SortStableFunc(c.edits, func(a, b edit) int { return strings.Compare(a.path(), b.path()) })
	fit(c.edits)
	c.Files = []string{}
	for _, e := range c.edits {
		if c.Files = append(c.Files, e.path()); e.diff == "" {
			c.Omitted = append(c.Omitted, e.path())
		}
	}
}

// withFilter returns a test for an edit to a file that has a filter. The filter has not
// run, and it may be what keeps a secret on disk out of the repository.
func withFilter(ctx context.Context, g git.Runner, edits []edit) (func(edit) bool, error) {
	var paths []string
	for _, e := range edits {
		paths = append(paths, e.paths...)
	}
	listing, err := g.Run(ctx, strings.Join(paths, "\x00"), "check-attr", "-z", "--stdin", "filter")
	filtered := map[string]bool{}
	for fields := strings.Split(listing, "\x00"); len(fields) > 3; fields = fields[3:] {
		filtered[fields[0]] = fields[2] != "unspecified" && fields[2] != "unset"
	}
	return func(e edit) bool {
		return slices.ContainsFunc(e.paths, func(path string) bool { return filtered[path] })
	}, err
}

func tooMany(ctx context.Context, files int) error {
	return refusal(ctx, "at least %d files have changed, and a review takes at most %d; review a smaller change, or add generated files to .gitignore", files, maxFiles)
}

// refusal blames the request, unless the cause is that ctx has ended.
func refusal(ctx context.Context, format string, args ...any) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return seam.Errorf(seam.CodeInvalidRequest, format, args...)
}
