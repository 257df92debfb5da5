package worktree

import (
	"crypto/rand"
	"encoding/json"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/disk"
)

// An intent is all that it takes to undo a transaction.
type intent struct {
	staging string // the directory in the checkout that holds the new files, and then the old ones
	edits   []edit
	newDirs []string // parents first
	inode   uint64   // of the checkout
}

func newIntent(checkout string, edits []edit) intent {
	files, dirs := newFolder(checkout), map[string]bool{}
	for _, e := range edits {
		for dir := path.Dir(e.path); e.to != absent && !files.isDir(dir); dir = path.Dir(dir) {
			dirs[dir] = true
		}
	}
	return intent{staging: ".dsh-gateway-" + rand.Text(), inode: inodeOf(checkout), edits: edits, newDirs: slices.Sorted(maps.Keys(dirs))}
}

func (t *Tree) intentFile() string { return filepath.Join(t.dir, "intent.json") }

// storedIntent has bytes where intent has strings, since neither names nor contents
// need be UTF-8.
type storedIntent struct {
	Staging string       `json:"staging"`
	Edits   []storedEdit `json:"edits"`
	NewDirs [][]byte     `json:"newDirs"`
	Inode   uint64       `json:"inode"`
}

type storedEdit struct {
	Path     []byte `json:"path"`
	FromMode string `json:"fromMode"`
	From     []byte `json:"from"`
	ToMode   string `json:"toMode"`
	To       []byte `json:"to"`
}

func (i intent) record(file string) error {
	stored := storedIntent{Staging: i.staging, Inode: i.inode}
	for _, e := range i.edits {
		stored.Edits = append(stored.Edits, storedEdit{[]byte(e.path), e.from.mode, []byte(e.from.content), e.to.mode, []byte(e.to.content)})
	}
	for _, dir := range i.newDirs {
		stored.NewDirs = append(stored.NewDirs, []byte(dir))
	}
	data, err := json.Marshal(stored)
	if err != nil {
		return err
	}
	return disk.ReplaceFile(file, data, 0o600)
}

func readIntent(file string) (intent, error) {
	var stored storedIntent
	data, err := os.ReadFile(file)
	if err == nil {
		err = json.Unmarshal(data, &stored)
	}
	i := intent{staging: stored.Staging, inode: stored.Inode}
	for _, e := range stored.Edits {
		i.edits = append(i.edits, edit{string(e.Path), version{e.FromMode, string(e.From)}, version{e.ToMode, string(e.To)}})
	}
	for _, dir := range stored.NewDirs {
		i.newDirs = append(i.newDirs, string(dir))
	}
	return i, err
}
