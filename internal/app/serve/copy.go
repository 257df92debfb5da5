package serve

import (
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/adapter/remote/protocol"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/disk"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/mirror"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/paths"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// How long what is not used is kept: the files of a copy, and all else.
const (
	keepFiles   = 7 * 24 * time.Hour
	keepRecords = 30 * 24 * time.Hour
)

// snapshotLimit ends a git that a child has trapped, as with a pipe named .gitignore.
const snapshotLimit = 10 * time.Minute

var projectID = regexp.MustCompile(`^[0-9a-f]{16}$`)

// A workplace is a child's copy of a near checkout. In the home, it is
//
//	far/PROJECT/store            the objects that the project has sent
//	far/PROJECT/COPY/child       the child's id
//	far/PROJECT/COPY/place       NAME, and the way from there to the child's directory
//	far/PROJECT/COPY/session     the session that opened it last
//	far/PROJECT/COPY/work/NAME   the checkout
//	far/PROJECT/COPY/work/.mirror
type workplace struct {
	dir, subdir string
	store       *mirror.Store
	copy        *mirror.Copy
	// exchanging is held while the copy is updated or recorded.
	exchanging sync.Mutex
}

func (w *workplace) files() string { return filepath.Join(w.dir, "work") }

func (w *workplace) locate(g *gateway, open protocol.Open) error {
	if !projectID.MatchString(open.Project) || !sessionID.MatchString(open.Copy) || !filepath.IsLocal(open.Subdir) {
		return errors.New("the name of the project, the copy or its directory is malformed")
	}
	w.dir = filepath.Join(g.home.Far(), open.Project, open.Copy)
	return nil
}

func (w *workplace) furnish(g *gateway, open protocol.Open) (err error) {
	name := filepath.Base(filepath.Join("/", open.Name))
	if name == "/" || name == ".mirror" {
		name = "checkout"
	}
	switch place := w.recall("place"); {
	case place == "" && open.Resume:
		return seam.Errorf(seam.CodeNotResumable, "%s no longer has the child, as it keeps one for %d days; fork it", machine(), keepRecords/(24*time.Hour))
	case place != "": // A child never moves, whatever its checkout is called now.
		name, w.subdir, _ = strings.Cut(place, "/")
	default:
		w.subdir = filepath.Clean(open.Subdir)
	}
	if w.store, err = mirror.OpenStore(filepath.Join(filepath.Dir(w.dir), "store"), mirror.Format(open.Format), g.env); err != nil {
		return err
	}
	w.copy, err = w.store.OpenCopy(filepath.Join(w.files(), ".mirror"), filepath.Join(w.files(), name), mirror.Traits{Shallow: open.Shallow, Excludes: open.Excludes})
	if err != nil {
		return err
	}
	return errors.Join(w.note("place", name+"/"+w.subdir), w.touch())
}

func (w *workplace) workspace() string { return filepath.Join(w.copy.Top, w.subdir) }

// guardWorkspace keeps a link from the way to the child's directory, where it would take the sandbox elsewhere.
func (w *workplace) guardWorkspace(path string) string {
	if paths.Inside(strings.ToLower(path), strings.ToLower(w.workspace())) { // Some file systems ignore case.
		return "the child works there"
	}
	return ""
}

// touch marks the copy and its project as used.
func (w *workplace) touch() error {
	now := time.Now()
	return errors.Join(os.Chtimes(w.dir, now, now), os.Chtimes(filepath.Dir(w.dir), now, now))
}

// recall returns a record of the copy's, or "".
func (w *workplace) recall(name string) string {
	value, _ := os.ReadFile(filepath.Join(w.dir, name))
	return string(value)
}

// note does not wait for the disk: the copy's files are not synced either.
func (w *workplace) note(name, value string) error {
	return os.WriteFile(filepath.Join(w.dir, name), []byte(value), 0o600)
}

// tidy deletes what nobody will use again. What it cannot, a later one tries.
func (c *child) tidy() {
	switch {
	case !c.open.Keep || c.id == "":
		c.discard(c.dir)
	case c.open.Terms.Permission == seam.ReadOnly: // It has nothing that the near side lacks.
		c.discard(c.files())
	}
	_ = c.store.Tidy(context.WithoutCancel(c.holder.ctx))
	far := c.gateway.home.Far()
	projects, copies := paths.Glob(far, "*"), paths.Glob(far, "*/*")
	for _, dir := range append(projects, copies...) {
		switch info, err := os.Stat(dir); {
		case err != nil || filepath.Base(dir) == "store":
		case time.Since(info.ModTime()) > keepRecords:
			_ = disk.RemoveAll(dir)
		case time.Since(info.ModTime()) > keepFiles:
			_ = disk.RemoveAll(filepath.Join(dir, "work"))
		}
	}
}

// discard moves a directory among the session's own files, which go once the near side has left.
func (c *child) discard(dir string) {
	if os.Rename(dir, filepath.Join(string(c.holder.dir), "discarded")) != nil {
		_ = disk.RemoveAll(dir) // It is on another file system.
	}
}

func (c *child) lacks(_ context.Context, offered protocol.Objects) (any, error) {
	lacking, err := c.store.Lacks(c.holder.ctx, offered.IDs)
	return protocol.Objects{IDs: lacking}, err
}

// transfer opens the file of an update's pack, or of a change's archive.
func (c *child) transfer(id string) (*os.File, error) {
	if !sessionID.MatchString(id) {
		return nil, errors.New("the transfer's id is malformed")
	}
	return os.OpenFile(filepath.Join(string(c.holder.dir), id), os.O_RDWR|os.O_CREATE, 0o600)
}

func (c *child) put(_ context.Context, chunk protocol.Chunk) (any, error) {
	pack, err := c.transfer(chunk.ID)
	if err != nil {
		return nil, err
	}
	_, err = pack.WriteAt(chunk.Data, chunk.Offset)
	return struct{}{}, errors.Join(err, pack.Close())
}

func (c *child) update(ctx context.Context, update protocol.Update) (any, error) {
	return c.holder.once(ctx, update.ID, func() (any, error) {
		c.exchanging.Lock()
		defer c.exchanging.Unlock()
		if update.Offset > 0 || len(update.Data) > 0 {
			if err := c.unpack(update.Chunk); err != nil {
				return nil, err
			}
		}
		if err := c.copy.Update(c.holder.ctx, update.From, update.To, c.guardWorkspace); err != nil {
			return nil, err
		}
		return struct{}{}, errors.Join(c.store.Remember(update.To), os.MkdirAll(c.workspace(), 0o777)) // Git knows no empty directory.
	})
}

func (c *child) unpack(last protocol.Chunk) error {
	pack, err := c.transfer(last.ID)
	if err != nil {
		return err
	}
	defer func() { _, _ = pack.Close(), os.Remove(pack.Name()) }()
	if _, err = pack.WriteAt(last.Data, last.Offset); err != nil {
		return err
	}
	return c.store.Add(c.holder.ctx, pack)
}

func (c *child) changes(ctx context.Context, asked protocol.Changes) (any, error) {
	archive, err := c.transfer(asked.ID)
	if err != nil {
		return nil, err
	}
	defer func() { _ = archive.Close() }()
	tree, err := c.holder.once(ctx, asked.ID, func() (any, error) { return c.archive(asked) })
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.NewSectionReader(archive, asked.Offset, protocol.ChunkSize))
	return protocol.Changed{Tree: tree.(string), Data: data, More: len(data) == protocol.ChunkSize}, err
}

// archive records the copy, and writes what it has changed.
func (c *child) archive(asked protocol.Changes) (tree string, err error) {
	c.exchanging.Lock()
	defer c.exchanging.Unlock()
	ctx, cancel := context.WithTimeout(c.holder.ctx, snapshotLimit)
	defer cancel()
	if tree, err = c.copy.Snapshot(ctx); err != nil || tree == asked.From {
		return tree, err
	}
	file, err := c.transfer(asked.ID)
	if err != nil {
		return "", err
	}
	compressed, _ := gzip.NewWriterLevel(file, gzip.BestSpeed) // The level is valid.
	bounded := &boundedWriter{Writer: compressed, left: protocol.MaxChange}
	err = c.copy.WriteChanges(c.holder.ctx, asked.From, tree, bounded)
	return tree, cmp.Or(err, compressed.Close(), file.Close())
}

type boundedWriter struct {
	io.Writer
	left int
}

func (w *boundedWriter) Write(p []byte) (int, error) {
	if w.left -= len(p); w.left < 0 {
		return 0, fmt.Errorf("the change is larger than %d GiB; have git ignore what the child builds", protocol.MaxChange>>30)
	}
	return w.Writer.Write(p)
}
