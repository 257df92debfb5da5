package disk

import (
	"cmp"
	"io"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// OpenIn opens a file of dir itself. It follows no link, and waits for no pipe.
func OpenIn(dir *os.File, name string) (*os.File, error) {
	return openAt(dir, name, unix.O_RDONLY|unix.O_NONBLOCK, 0)
}

// CopyIn makes a new file in dir.
func CopyIn(dir *os.File, name string, content io.Reader, permissions fs.FileMode) error {
	file, err := openAt(dir, name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL, permissions)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return cmp.Or(err, file.Close())
}

// CloneIn is CopyIn for the whole of a file. Where the file system can, as APFS, Btrfs and
// XFS do, the two share their blocks until one is written. They are never the same file.
func CloneIn(dir *os.File, name string, source *os.File, permissions fs.FileMode) error {
	return cloneIn(dir, name, source, permissions)
}

func openAt(dir *os.File, name string, flags int, permissions fs.FileMode) (*os.File, error) {
	fd, err := unix.Openat(int(dir.Fd()), name, flags|unix.O_NOFOLLOW|unix.O_CLOEXEC, uint32(permissions))
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	return os.NewFile(uintptr(fd), name), nil
}
