package doctor

import "golang.org/x/sys/unix"

// networkFileSystem returns the kind of path's file system, unless that is local or unknown.
func networkFileSystem(path string) string {
	var stat unix.Statfs_t
	if unix.Statfs(path, &stat) != nil || stat.Flags&unix.MNT_LOCAL != 0 {
		return ""
	}
	return unix.ByteSliceToString(stat.Fstypename[:])
}
