package disk

import (
	"os"

	"golang.org/x/sys/unix"
)

func allocate(file *os.File, size int64) error { return unix.Fallocate(int(file.Fd()), 0, 0, size) }

func renameExclusive(fromDir int, from string, toDir int, to string) error {
	return unix.Renameat2(fromDir, from, toDir, to, unix.RENAME_NOREPLACE)
}

// Go copies from a file with copy_file_range, which clones where it can.
func cloneIn(dir *os.File, name string, source *os.File, permissions os.FileMode) error {
	return CopyIn(dir, name, source, permissions)
}
