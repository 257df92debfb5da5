package worktree

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
)

// A folder looks at the files under a directory without following any link.
type folder struct {
	top  string
	dirs map[string]bool
}

func newFolder(top string) folder { return folder{top, map[string]bool{".": true}} }

// stat returns nil if there is no such name, or it lies beyond a link.
func (d folder) stat(name string) fs.FileInfo {
	if !d.isDir(path.Dir(name)) {
		return nil
	}
	info, _ := os.Lstat(filepath.Join(d.top, name))
	return info
}

func (d folder) isDir(name string) bool {
	is, known := d.dirs[name]
	if !known {
		info := d.stat(name)
		is = info != nil && info.IsDir()
		d.dirs[name] = is
	}
	return is
}

func (d folder) read(name string) (version, error) {
	info, full := d.stat(name), filepath.Join(d.top, name)
	switch {
	case !isFile(info):
		return absent, nil
	case !info.Mode().IsRegular():
		target, err := os.Readlink(full)
		return version{modeLink, target}, err
	}
	content, err := os.ReadFile(full)
	if errors.Is(err, fs.ErrNotExist) { // It is being saved.
		return absent, nil
	}
	if info.Mode()&0o100 != 0 {
		return version{modeExecutable, string(content)}, err
	}
	return version{modePlain, string(content)}, err
}

// blocks reports whether something that is not being deleted stands in the way of
// a new file: a file or link above it, or a directory with files in its place.
func (d folder) blocks(name string, deleted map[string]bool) bool {
	for above := path.Dir(name); !d.isDir(above); above = path.Dir(above) {
		if d.stat(above) != nil && !deleted[above] {
			return true
		}
	}
	if !d.isDir(name) {
		return d.stat(name) != nil
	}
	return fs.WalkDir(os.DirFS(d.top), name, func(below string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !deleted[below] {
			return fs.ErrExist
		}
		return err
	}) != nil
}

// isFile reports whether git can store it.
func isFile(info fs.FileInfo) bool {
	return isLink(info) || info != nil && info.Mode().IsRegular()
}

func isLink(info fs.FileInfo) bool { return info != nil && info.Mode()&fs.ModeSymlink != 0 }
