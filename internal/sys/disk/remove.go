package disk

import (
	"io/fs"
	"os"
	"path/filepath"
)

// RemoveAll deletes dir, even if a tool has made parts of it read-only, as Go does with its modules.
func RemoveAll(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700) // The second try says what is wrong.
		}
		return nil
	})
	return os.RemoveAll(dir)
}
