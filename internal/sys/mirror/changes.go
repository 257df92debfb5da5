package mirror

import (
	"archive/tar"
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/sandbox"
)

// deleted marks a file that is gone, as it does in an overlay file system.
const deleted = tar.TypeChar

// An entry is a file's part in a change.
type entry struct{ path, mode, object string }

// WriteChanges writes a tar archive of what differs between two trees: first the files that
// are gone, and then the others, whole. An empty from is no tree.
func (m *Mirror) WriteChanges(ctx context.Context, from, to string, w io.Writer) error {
	if err := checkIDs(from, to); err != nil {
		return err
	}
	fields, err := m.git.Fields(ctx, "diff-tree", "-r", "-z", "--no-renames", cmp.Or(from, emptyTrees[m.format]), to)
	if err != nil {
		return err
	}
	archive := tar.NewWriter(w)
	var written []entry
	var objects strings.Builder
	for record := range slices.Chunk(fields, 2) {
		facts := strings.Fields(record[0]) // The modes and the objects, old and new, and a letter.
		if facts[4] == "D" {
			err = cmp.Or(err, archive.WriteHeader(&tar.Header{Typeflag: deleted, Name: record[1]}))
			continue
		}
		written = append(written, entry{record[1], facts[1], facts[3]})
		objects.WriteString(facts[3] + "\n")
	}
	if err != nil || written == nil {
		return cmp.Or(err, archive.Close())
	}
	printed, writer := io.Pipe()
	defer func() { _ = printed.Close() }()
	go func() {
		writer.CloseWithError(m.git.Stream(ctx, strings.NewReader(objects.String()), writer, "cat-file", "--batch=%(objectsize)"))
	}()
	contents := bufio.NewReader(printed)
	for _, file := range written {
		if err := file.copy(archive, contents); err != nil {
			return fmt.Errorf("%q: %w", file.path, err)
		}
	}
	return archive.Close()
}

// copy moves the next object that cat-file prints into the archive.
func (e entry) copy(archive *tar.Writer, contents *bufio.Reader) error {
	header := tar.Header{Typeflag: tar.TypeReg, Name: e.path, Mode: 0o644}
	if _, err := fmt.Fscanf(contents, "%d\n", &header.Size); err != nil {
		return fmt.Errorf("its content is missing: %w", err)
	}
	switch e.mode {
	case "100755":
		header.Mode = 0o755
	case "120000":
		target, err := io.ReadAll(io.LimitReader(contents, header.Size))
		if err != nil {
			return err
		}
		header.Typeflag, header.Linkname, header.Size = tar.TypeSymlink, string(target), 0
	}
	if err := archive.WriteHeader(&header); err != nil {
		return err
	}
	if _, err := io.CopyN(archive, contents, header.Size); err != nil {
		return err
	}
	_, err := contents.Discard(len("\n"))
	return err
}

// ErrHostile marks an archive that no mirror would write.
var ErrHostile = errors.New("the change is refused")

// Apply makes the changes of an archive to the files in top. It never reaches outside top,
// into a .git or through a link. barred, unless nil, gives a reason to leave a path alone,
// and leftOut has a phrase for each that was.
func Apply(changes io.Reader, top string, barred func(path string) string) (leftOut []string, _ error) {
	root, err := os.OpenRoot(top)
	if err != nil {
		return nil, err
	}
	defer func() { _ = root.Close() }()
	for archive := tar.NewReader(changes); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return leftOut, nil
		} else if err != nil {
			return leftOut, err
		}
		name := header.Name
		if !filepath.IsLocal(name) || name != filepath.Clean(name) || name == "." || slices.ContainsFunc(strings.Split(name, "/"), sandbox.NamedGit) {
			return leftOut, fmt.Errorf("%w: %.200q is outside the checkout, or inside .git", ErrHostile, name)
		}
		reason := ""
		if barred != nil {
			reason = barred(filepath.Join(top, name))
		}
		if reason == "" {
			reason = vacate(root, name)
		}
		if reason != "" {
			leftOut = append(leftOut, fmt.Sprintf("%q, as %s", name, reason))
		} else if err := write(root, header, archive); err != nil {
			return leftOut, err
		}
	}
}

// vacate removes what is at name, or says why it must stay.
func vacate(root *os.Root, name string) (reason string) {
	if !(&plainDirs{lstat: root.Lstat}).leadTo(name) { // Nothing is remembered, as an earlier entry may have made a link.
		return "a link or a file is on the way to it"
	}
	removeEmptyIn(root, name)
	if err := root.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Sprintf("what is there cannot be removed (%v)", errors.Unwrap(err))
	}
	return ""
}

// removeEmptyIn removes the directories below dir that hold no file, of which git knows nothing.
func removeEmptyIn(root *os.Root, dir string) {
	if info, err := root.Lstat(dir); err != nil || !info.IsDir() {
		return
	}
	entries, _ := os.ReadDir(filepath.Join(root.Name(), dir))
	for _, entry := range entries {
		if inner := filepath.Join(dir, entry.Name()); entry.IsDir() && !sandbox.NamedGit(inner) {
			removeEmptyIn(root, inner)
			_ = root.Remove(inner) // One that has a file stays.
		}
	}
}

func write(root *os.Root, header *tar.Header, content io.Reader) error {
	name := header.Name
	if header.Typeflag == deleted {
		for dir := filepath.Dir(name); dir != "." && root.Remove(dir) == nil; { // Only an empty one goes.
			dir = filepath.Dir(dir)
		}
		return nil
	}
	if err := root.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return err
	}
	switch header.Typeflag {
	case tar.TypeSymlink:
		return root.Symlink(header.Linkname, name)
	case tar.TypeReg:
		file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666|fs.FileMode(header.Mode&0o111))
		if err != nil {
			return err
		}
		_, err = io.Copy(file, content)
		return errors.Join(err, file.Close())
	}
	return fmt.Errorf("%w: %.200q is neither a file nor a link", ErrHostile, name)
}
