package mirror

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/git"
)

// A Source is the near side: a checkout, which it only reads, and its mirror.
type Source struct {
	*Mirror
	Top    string
	Format Format
	Traits Traits

	checkout git.Runner
}

// OpenSource finds the checkout that holds dir, and makes its mirror in scratch.
func OpenSource(ctx context.Context, dir, scratch string, env []string) (*Source, error) {
	printed, err := git.Lister(dir, env).Line(ctx, "rev-parse", "--show-object-format", "--path-format=absolute", "--git-common-dir", "--show-toplevel")
	if err != nil {
		return nil, err
	}
	facts := strings.Split(printed, "\n")
	if len(facts) != 3 {
		return nil, errors.New("git is older than 2.31, or the checkout's path holds a line break")
	}
	s := &Source{Top: facts[2], Format: Format(facts[0]), checkout: git.Lister(facts[2], env)}
	if s.Mirror, err = open(scratch, s.Top, s.Format, filepath.Join(facts[1], "objects"), env); err != nil {
		return nil, err
	}
	everywhere, err := s.checkout.Optional(ctx, "config", "--path", "core.excludesFile")
	if everywhere == "" {
		everywhere = filepath.Join(cmp.Or(environ.Get(env, "XDG_CONFIG_HOME"), environ.Get(env, "HOME")+"/.config"), "git", "ignore")
	}
	s.Traits = Traits{Shallow: textOf(filepath.Join(facts[1], "shallow")), Excludes: textOf(everywhere) + "\n" + textOf(filepath.Join(facts[1], "info", "exclude"))}
	return s, errors.Join(err, s.Traits.give(scratch))
}

// textOf returns nothing for a file that cannot be read, as git takes it too.
func textOf(path string) string {
	text, _ := os.ReadFile(path)
	return string(text)
}

// Traits are what a copy needs of a checkout's .git, besides objects.
type Traits struct {
	// Shallow is git's list of the commits whose parents the checkout lacks.
	Shallow string
	// Excludes are the patterns of ignored files that no .gitignore holds.
	Excludes string
}

func (t Traits) give(repository string) (err error) {
	if t.Shallow != "" {
		err = put(repository, "shallow", t.Shallow)
	}
	return errors.Join(err, put(repository, "info/exclude", t.Excludes))
}

// Project names the history that a [Store] keeps for this source. home is the user's own
// checkout. A store takes each of its commits to be whole, so a clone gets another if it is
// deepened, or the rules by which files are withheld change.
func (s *Source) Project(home string, rules []string) string {
	machine, _ := os.Hostname() // Without it, two machines share a store, which does no harm.
	return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Appendf(nil, "%q", append([]string{machine, home, string(s.Format), s.Traits.Shallow}, rules...))))
}

// A State is what a copy is to be like.
type State struct {
	// Tree has its files, and Head is its commit, or "" if there is none yet.
	Tree string `json:"tree"`
	Head string `json:"head,omitempty"`
	// Trunks are those of the usual main branches that exist, by the full name of each.
	Trunks map[string]string `json:"trunks,omitempty"`
	// Hidden are the files of Head that are withheld, and are not to pass for deleted.
	Hidden []string `json:"hidden,omitempty"`

	secrets []string // the objects that only those have
}

// Tips returns the objects from which all of its others can be reached.
func (s State) Tips() []string {
	return slices.DeleteFunc(slices.AppendSeq([]string{s.Tree, s.Head}, maps.Values(s.Trunks)), func(id string) bool { return id == "" })
}

var trunks = []string{"refs/heads/main", "refs/heads/master", "refs/remotes/origin/HEAD", "refs/remotes/origin/main", "refs/remotes/origin/master"}

// State records the checkout. ignored is as for a .gitignore, and names the ignored files to take too.
func (s *Source) State(ctx context.Context, ignored []string, withheld func(file string) bool) (state State, _ error) {
	files, err := s.files(ctx, ignored)
	if err != nil {
		return state, err
	}
	shown := slices.DeleteFunc(slices.Clone(files), withheld)
	if state.Tree, err = s.Record(ctx, shown); err != nil {
		return state, err
	}
	names := append([]string{"HEAD"}, trunks...)
	found, err := s.checkout.Run(ctx, strings.Join(names, "\n")+"\n", "cat-file", "--batch-check=%(objectname)")
	state.Trunks = map[string]string{}
	for i, id := range strings.Split(strings.TrimSpace(found), "\n") {
		if err == nil && checkIDs(id) == nil {
			state.Trunks[names[i]] = id
		}
	}
	state.Head = state.Trunks["HEAD"]
	if delete(state.Trunks, "HEAD"); err != nil || state.Head == "" || len(shown) == len(files) {
		return state, err
	}
	return state, s.hide(ctx, &state, withheld)
}

// hide finds what Head has of the withheld files. In a worktree, that includes uncommitted ones.
func (s *Source) hide(ctx context.Context, state *State, withheld func(file string) bool) error {
	needed := map[string]bool{}
	for _, tree := range []string{state.Tree, state.Head} {
		entries, err := s.git.Fields(ctx, "ls-tree", "-r", "-z", tree)
		if err != nil {
			return err
		}
		for _, entry := range entries {
			facts, file, _ := strings.Cut(entry, "\t")
			switch object := strings.Fields(facts)[2]; {
			case tree == state.Tree:
				needed[object] = true
			case withheld(file):
				if state.Hidden = append(state.Hidden, file); !needed[object] {
					state.secrets = append(state.secrets, object)
				}
			}
		}
	}
	return nil
}

func (s *Source) files(ctx context.Context, ignored []string) ([]string, error) {
	files, err := list(ctx, s.checkout, s.env)
	if err != nil || len(ignored) == 0 {
		return files, err
	}
	args := []string{"ls-files", "-z", "--others", "--ignored"}
	for _, pattern := range ignored {
		args = append(args, "--exclude="+pattern)
	}
	named, err := s.checkout.Fields(ctx, args...)
	return append(files, slices.DeleteFunc(named, func(name string) bool { return strings.HasSuffix(name, "/") })...), err
}

// recentCommits is how far back a store is searched for history that it has already.
const recentCommits = 256

// maxOffer bounds a list of ids. Past it, to ask costs about as much as to send.
const maxOffer = 20_000

// Unsent returns the objects of a state, with its history, that a store does not have.
// lacks is its [Store.Lacks].
func (s *Source) Unsent(ctx context.Context, state State, lacks func([]string) ([]string, error)) ([]string, error) {
	tips := state.Tips()
	if state.Head != "" {
		recent, err := s.git.Line(ctx, slices.Concat([]string{"rev-list", fmt.Sprint("--max-count=", recentCommits)}, tips[1:])...)
		if err != nil {
			return nil, err
		}
		tips = append(tips, strings.Fields(recent)...)
	}
	lacking, err := among(tips, lacks)
	if err != nil || len(lacking) == 0 {
		return nil, err
	}
	var revisions strings.Builder
	for _, tip := range tips {
		if !slices.Contains(lacking, tip) {
			revisions.WriteString("^")
		}
		revisions.WriteString(tip + "\n")
	}
	// A partial clone has only some of its history's files.
	listed, err := s.git.Run(ctx, revisions.String(), "rev-list", "--objects", "--no-object-names", "--missing=allow-any", "--stdin")
	objects := slices.DeleteFunc(strings.Fields(listed), func(id string) bool { return slices.Contains(state.secrets, id) })
	if err != nil || len(objects) > maxOffer {
		return objects, err
	}
	return among(objects, lacks)
}

// among keeps a store from naming an object that it was not offered, such as a withheld file's.
func among(offered []string, lacks func([]string) ([]string, error)) ([]string, error) {
	lacking, err := lacks(offered)
	slices.Sort(lacking)
	return slices.DeleteFunc(slices.Clone(offered), func(id string) bool { _, found := slices.BinarySearch(lacking, id); return !found }), err
}

// Pack writes the objects as one pack.
func (s *Source) Pack(ctx context.Context, objects []string, pack io.Writer) error {
	return s.git.Stream(ctx, strings.NewReader(strings.Join(objects, "\n")+"\n"), pack, "pack-objects", "--quiet", "--stdout", "--delta-base-offset")
}
