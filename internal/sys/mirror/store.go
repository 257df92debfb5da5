package mirror

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/git"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/paths"
)

// A Store is the far side's collection of all the objects that one project has sent. Any
// number of processes may share it.
type Store struct {
	git    git.Runner
	env    []string
	format Format
}

// OpenStore makes or reopens the store in dir.
func OpenStore(dir string, format Format, env []string) (*Store, error) {
	return &Store{git: git.Lister(dir, env).Privately(dir), env: env, format: format}, lay(dir, format, "")
}

func (s *Store) objects() string { return filepath.Join(s.git.Dir(), "objects") }

// Lacks returns those of the objects that it does not have.
func (s *Store) Lacks(ctx context.Context, objects []string) (lacking []string, _ error) {
	if err := checkIDs(objects...); err != nil {
		return nil, err
	}
	found, err := s.git.Run(ctx, strings.Join(objects, "\n")+"\n", "cat-file", "--batch-check=%(objectname)")
	for line := range strings.Lines(found) {
		if id, missing := strings.CutSuffix(line, " missing\n"); missing {
			lacking = append(lacking, id)
		}
	}
	return lacking, err
}

// Add takes in a pack, all of it or none.
func (s *Store) Add(ctx context.Context, pack io.Reader) error {
	return s.git.Stream(ctx, pack, io.Discard, "index-pack", "--stdin")
}

// Remember notes a state that it has whole.
func (s *Store) Remember(state State) error {
	return put(s.git.Dir(), "latest", strings.Join(state.Tips(), " "))
}

// Latest returns the tips of the state that it remembered last.
func (s *Store) Latest() []string {
	return strings.Fields(textOf(filepath.Join(s.git.Dir(), "latest")))
}

// Tidy joins the packs once there are enough to slow git down.
func (s *Store) Tidy(ctx context.Context) (err error) {
	const most = 200
	if len(paths.Glob(s.objects(), "pack/*.pack")) > most {
		_, err = s.git.Run(ctx, "", "repack", "--quiet", "-a", "-d", "--keep-unreachable", "--no-write-bitmap-index")
	}
	return err
}

// A Copy is the far side's checkout, and its mirror.
type Copy struct {
	*Mirror
	Top string
}

// OpenCopy makes or reopens a checkout at top that borrows the store's objects, with its mirror in dir.
func (s *Store) OpenCopy(dir, top string, traits Traits) (*Copy, error) {
	repository := filepath.Join(top, ".git")
	if err := lay(repository, s.format, s.objects()); err != nil {
		return nil, err
	}
	m, err := open(dir, top, s.format, s.objects(), s.env)
	if err != nil {
		return nil, err
	}
	return &Copy{m, top}, errors.Join(traits.give(repository), traits.give(dir))
}

// IsEmpty reports whether no Update has given the copy its files.
func (c *Copy) IsEmpty() bool { return !c.hasIndex() }

// Update makes to the copy's files the change from a tree, or with "" from none, and gives
// it the rest of the state, with nothing staged. barred is as for [Apply].
func (c *Copy) Update(ctx context.Context, from string, to State, barred func(path string) string) error {
	if err := checkIDs(to.Tips()...); err != nil {
		return err
	}
	changes, writer := io.Pipe()
	go func() { writer.CloseWithError(c.WriteChanges(ctx, from, to.Tree, writer)) }()
	leftOut, err := Apply(changes, c.Top, barred)
	if err = errors.Join(err, changes.Close()); err != nil {
		return err
	} else if leftOut != nil { // The next snapshot would take it for deleted.
		return fmt.Errorf("the copy cannot be given %s; fork the child to get a new one", leftOut[0])
	}
	for _, step := range [][]string{{"read-tree", "--reset", to.Tree}, {"update-index", "-q", "--ignore-missing", "--refresh"}} {
		if _, err := c.git.Run(ctx, "", step...); err != nil {
			return err
		}
	}
	if to.Head == "" {
		return nil
	}
	return c.checkOut(ctx, to)
}

// checkOut writes the copy's own index and references, and runs no git on its repository.
func (c *Copy) checkOut(ctx context.Context, state State) error {
	index, repository := filepath.Join(c.dir, "staged"), filepath.Join(c.Top, ".git")
	// It starts from the mirror's index, so that the child's git need not read every file again.
	_, err := c.git.Run(ctx, "", "read-tree", "--reset", "--index-output="+index, state.Head)
	if err == nil && len(state.Hidden) > 0 {
		_, err = c.git.WithEnv("GIT_INDEX_FILE="+index).Run(ctx, strings.Join(state.Hidden, "\x00")+"\x00", "update-index", "--skip-worktree", "-z", "--stdin")
	}
	if err != nil {
		return err
	}
	for _, name := range trunks {
		if id := state.Trunks[name]; id != "" {
			err = errors.Join(err, put(repository, name, id+"\n"))
		}
	}
	return errors.Join(err, os.Rename(index, filepath.Join(repository, "index")), put(repository, "HEAD", state.Head+"\n"))
}
