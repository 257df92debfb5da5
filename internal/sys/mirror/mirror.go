// Package mirror keeps a directory the same on two machines. Each side records its files,
// byte for byte, in a private git repository that runs no filter and no hook. Objects travel
// one way as packs, and changes come back as archives, which [Apply] does not trust.
package mirror

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/disk"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/git"
)

// A Format is the hash function of a repository's objects.
type Format string

var emptyTrees = map[Format]string{
	"sha1":   "4b825dc642cb6eb9a060e54bf8d69288fbee4904",
	"sha256": "6ef19b41225c5369f1c104d45d8d85efa9b057b53b14b4b9b939dd74decc5321",
}

var objectID = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})?$`)

// checkIDs keeps what a peer has sent from passing for an option or a revision's name.
func checkIDs(ids ...string) error {
	if i := slices.IndexFunc(ids, func(id string) bool { return !objectID.MatchString(id) }); i >= 0 {
		return fmt.Errorf("%.80q is not the id of an object", ids[i])
	}
	return nil
}

// A Mirror records the files of one directory.
type Mirror struct {
	git    git.Runner
	env    []string
	dir    string
	format Format
}

// open makes or reopens the repository in dir, for the files in top. It borrows the
// objects in the directory lender, unless that is empty.
func open(dir, top string, format Format, lender string, env []string) (*Mirror, error) {
	m := &Mirror{git: git.Lister(top, env).Privately(dir), env: env, dir: dir, format: format}
	if err := lay(dir, format, lender); err != nil {
		return nil, err
	}
	return m, put(dir, "info/attributes", "* -text -eol -ident -filter -working-tree-encoding\n")
}

// lay writes what git init would, which saves a process on each start.
func lay(dir string, format Format, lender string) error {
	if emptyTrees[format] == "" {
		return fmt.Errorf("git's object format %.40q is unknown", format)
	}
	if _, err := os.Stat(filepath.Join(dir, "HEAD")); err == nil {
		return nil
	}
	config := "[core]\nrepositoryformatversion = 0\n"
	if format != "sha1" {
		config = fmt.Sprintf("[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = %s\n", format)
	}
	err := errors.Join(os.MkdirAll(filepath.Join(dir, "refs"), 0o700), put(dir, "objects/info/alternates", lender+"\n"), put(dir, "config", config))
	if err != nil {
		return err
	}
	return put(dir, "HEAD", unborn)
}

const unborn = "ref: refs/heads/main\n"

// put replaces a file in one step, as other processes may be laying the same repository.
func put(dir, name, content string) error {
	return disk.Put(filepath.Join(dir, name), []byte(content))
}

// Record returns the tree that holds exactly these files, as they are now.
func (m *Mirror) Record(ctx context.Context, files []string) (tree string, _ error) {
	if m.hasIndex() {
		known, err := m.git.Fields(ctx, "ls-files", "-z")
		if err != nil {
			return "", err
		}
		listed := slices.Sorted(slices.Values(files))
		gone := slices.DeleteFunc(known, func(file string) bool { _, found := slices.BinarySearch(listed, file); return found })
		if err := m.updateIndex(ctx, gone, "--force-remove"); err != nil {
			return "", err
		}
	}
	if err := m.updateIndex(ctx, files, "--add", "--remove", "--replace"); err != nil {
		return "", err
	}
	return m.git.Line(ctx, "write-tree")
}

func (m *Mirror) hasIndex() bool {
	_, err := os.Stat(filepath.Join(m.dir, "index"))
	return err == nil
}

func (m *Mirror) updateIndex(ctx context.Context, files []string, options ...string) (err error) {
	if len(files) > 0 {
		_, err = m.git.Run(ctx, strings.Join(files, "\x00")+"\x00", slices.Concat([]string{"update-index"}, options, []string{"-z", "--stdin"})...)
	}
	return err
}

// Snapshot records the files that were recorded last, and those new ones that are not ignored.
func (m *Mirror) Snapshot(ctx context.Context) (tree string, _ error) {
	files, err := list(ctx, m.git, m.env)
	if err != nil {
		return "", err
	}
	return m.Record(ctx, files)
}

// list returns the files that a repository tracks or would add, with those of the
// repositories inside it. It leaves out what is neither a file nor a link.
func list(ctx context.Context, repository git.Runner, env []string) (files []string, _ error) {
	names, err := repository.Fields(ctx, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
	if err != nil {
		return nil, err
	}
	plain := plainDirs{lstat: func(name string) (fs.FileInfo, error) { return os.Lstat(filepath.Join(repository.Dir(), name)) }}
	for _, name := range slices.Compact(names) { // A file in conflict is listed for each side.
		name = strings.TrimSuffix(name, "/")
		path := filepath.Join(repository.Dir(), name)
		switch info, err := os.Lstat(path); {
		case err != nil || !plain.leadTo(name):
		case info.Mode().IsRegular() || info.Mode().Type() == fs.ModeSymlink:
			files = append(files, name)
		case info.IsDir() && git.IsTop(path):
			inner, err := list(ctx, git.Lister(path, env), env)
			if err != nil {
				return nil, err
			}
			for _, file := range inner {
				files = append(files, name+"/"+file)
			}
		}
	}
	return files, nil
}

// plainDirs knows which directories are real ones, and no links.
type plainDirs struct {
	lstat func(name string) (fs.FileInfo, error)
	known map[string]bool
}

// leadTo reports whether nothing but such directories, or missing ones, are on the way to name.
func (p *plainDirs) leadTo(name string) bool {
	dir := filepath.Dir(name)
	if dir == "." || p.known[dir] {
		return true
	}
	if !p.leadTo(dir) {
		return false
	}
	info, err := p.lstat(dir)
	if err != nil || !info.IsDir() {
		return errors.Is(err, fs.ErrNotExist)
	}
	if p.known == nil {
		p.known = map[string]bool{}
	}
	p.known[dir] = true
	return true
}
