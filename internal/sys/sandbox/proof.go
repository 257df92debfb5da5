package sandbox

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
)

// A Proof remembers, among processes, that a program's own sandbox has worked. It holds until
// anything changes that the answer depends on. Should it be wrong, commands fail: none runs
// without its sandbox. The zero Proof never holds.
type Proof struct{ file string }

// ProofOf returns the proof, kept in dir, for a program that is run with env.
// Only Linux says enough about a process for a proof to hold.
func ProofOf(dir, program string, env []string) Proof {
	boot, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	if dir == "" || err != nil {
		return Proof{}
	}
	facts := sha256.New()
	note := func(values ...any) { _, _ = io.WriteString(facts, fmt.Sprintf("%q\n", fmt.Sprint(values...))) }
	status, _ := os.ReadFile("/proc/self/status") // What cannot be read is noted as empty.
	note(boot, privileges.FindAll(status, -1))
	for _, file := range []string{"self/attr/current", "sys/user/max_user_namespaces", "sys/kernel/unprivileged_userns_clone", "sys/kernel/apparmor_restrict_unprivileged_userns"} {
		note(os.ReadFile("/proc/" + file))
	}
	note(os.Readlink("/proc/self/ns/user"))
	note(os.Readlink("/proc/self/ns/mnt"))
	bubblewrap, _ := environ.LookPath(env, Program)
	for _, path := range []string{program, bubblewrap} {
		if info, err := os.Stat(path); err == nil {
			note(path, info.Mode(), info.Size(), info.ModTime().UnixNano())
		}
	}
	_, err = os.Stat(environ.Get(env, "TMPDIR"))
	note(err)
	return Proof{filepath.Join(dir, "sandbox-works", fmt.Sprintf("%x", facts.Sum(nil)[:16]))}
}

var privileges = regexp.MustCompile(`(?m)^(Uid|CapEff|CapBnd|NoNewPrivs|Seccomp\w*):.*`)

// Holds reports whether the sandbox has worked under the same circumstances.
func (p Proof) Holds() bool {
	_, err := os.Stat(p.file)
	return err == nil
}

// Keep records that it has. If that fails, the sandbox is only tried again.
func (p Proof) Keep() {
	if p.file == "" {
		return
	}
	const most = 16 // Each boot leaves some.
	dir := filepath.Dir(p.file)
	if earlier, _ := os.ReadDir(dir); len(earlier) >= most {
		_ = os.RemoveAll(dir)
	}
	_ = os.MkdirAll(dir, 0o700)
	_ = os.WriteFile(p.file, nil, 0o600)
}
