package doctor

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

var networkKinds = []string{
	"nfs", "nfs4", "cifs", "smb3", "9p", "afs", "ceph", "lustre", "gpfs", "beegfs",
	"fuse.sshfs", "fuse.glusterfs", "fuse.ceph-fuse", "fuse.rclone", "fuse.s3fs", "fuse.gcsfuse", "fuse.juicefs",
}

// networkFileSystem returns the kind of path's file system, unless that is local or unknown.
// It reads the table of mounts, as statfs does not tell one FUSE system from another.
func networkFileSystem(path string) string {
	var stat unix.Stat_t
	if unix.Stat(path, &stat) != nil {
		return ""
	}
	device := fmt.Sprintf("%d:%d", unix.Major(stat.Dev), unix.Minor(stat.Dev))
	mounts, _ := os.ReadFile("/proc/self/mountinfo")
	for line := range strings.Lines(string(mounts)) {
		mount, source, _ := strings.Cut(line, " - ")
		kind, _, _ := strings.Cut(source, " ")
		if fields := strings.Fields(mount); len(fields) > 2 && fields[2] == device && slices.Contains(networkKinds, kind) {
			return kind
		}
	}
	return ""
}
