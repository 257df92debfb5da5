// Package disk has what keeps files safe from a full disk or a crash: space that is set
// aside, files that are replaced whole, and moves that overwrite nothing.
package disk

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// Free returns how many bytes can still be written on the file system of path.
func Free(path string) (int64, error) {
	var stat unix.Statfs_t
	err := unix.Statfs(path, &stat)
	return int64(stat.Bavail) * int64(stat.Bsize), err //nolint:unconvert // Bsize has another type on macOS.
}

// Occupy makes the file at path take up size bytes of the disk, without writing them.
func Occupy(path string, size int64) error {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(allocate(file, size), file.Close())
}
