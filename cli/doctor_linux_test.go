package cli

import (
	"fmt"
	"testing"

	"golang.org/x/sys/unix"
)

// A test cannot mount NFS, so the gateway is shown a table of mounts that says so.
func TestDoctorWarnsOfAHomeOnANetworkFileSystem(t *testing.T) {
	w := newWorld(t, nil)
	w.configure("providers: {spawn: {shell: local}}") // So both runs fail alike: no sandbox starts once a part of /proc is covered.
	equal(w, "the finding on a local home", w.diagnose(exitFailed, "spawn")["spawn home"], "")

	var home unix.Stat_t
	w.must(unix.Stat(w.GatewayHome, &home))
	w.must(w.WriteFile("mounts", fmt.Sprintf("20 1 0:999999 / /mnt rw - cifs //files/all rw\n21 1 %d:%d / /home rw shared:1 - nfs4 files:/home rw\n",
		unix.Major(home.Dev), unix.Minor(home.Dev))))
	output := w.launch(w.Command(w.ctx, "unshare", "--map-root-user", "--mount", "sh", "-c",
		"mount --bind mounts /proc/$$/mountinfo && exec dsh-gateway doctor spawn --json")).exits(exitFailed)
	w.contains(findings(decode[health](w, output).Providers)["spawn home"], "warning: ", w.GatewayHome, "nfs4", "DSH_GATEWAY_HOME")
}
