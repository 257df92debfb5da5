package disk

import (
	"os"

	"golang.org/x/sys/unix"
)

func allocate(file *os.File, size int64) error {
	if err := unix.FcntlFstore(file.Fd(), unix.F_PREALLOCATE, &unix.Fstore_t{Flags: unix.F_ALLOCATEALL, Posmode: unix.F_PEOFPOSMODE, Length: size}); err != nil {
		return err
	}
	return file.Truncate(size)
}

func renameExclusive(fromDir int, from string, toDir int, to string) error {
	return unix.RenameatxNp(fromDir, from, toDir, to, unix.RENAME_EXCL)
}

func cloneIn(dir *os.File, name string, source *os.File, permissions os.FileMode) error {
	if unix.Fclonefileat(int(source.Fd()), int(dir.Fd()), name, unix.CLONE_NOOWNERCOPY) == nil {
		return nil
	}
	return CopyIn(dir, name, source, permissions)
}
