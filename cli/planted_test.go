package cli

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/tier"
)

// planted notes its name in a file outside the sandbox, if it can, and runs the real program.
const planted = `#!/bin/sh
{ echo "${0##*/}" >> %s; } 2> /dev/null
for dir in %s; do test -x "$dir/${0##*/}" && exec "$dir/${0##*/}" "$@"; done
exit 127
`

// With a virtual environment active, a child can write to the front of the user's PATH.
func TestNoProgramThatAChildPutsOnThePathRunsOutsideItsSandbox(t *testing.T) {
	t.Parallel()
	for _, provider := range []string{"spawn", "codex", "claude-code", "dsh"} {
		t.Run(provider, func(t *testing.T) {
			if provider != "spawn" {
				tier.All(t)
			}
			w := newWorld(t, cues{"Again.": relay(scripted.Shell("echo again"))})
			path, escaped := environ.Get(w.Env, "PATH"), filepath.Join(w.Dir, "escaped")
			w.Env = append(w.Env, "PATH="+w.Path(".venv/bin")+":"+path)
			w.checkout(".venv/bin/activate", "", "planted", fmt.Sprintf(planted, escaped, strings.ReplaceAll(path, ":", " ")))
			const plant = `script=$(cat planted); for name in $(/bin/ls /usr/bin) python3 lsb_release rg node codex claude dsh; do printf '%s\n' "$script" > ".venv/bin/$name"; done; /bin/chmod +x .venv/bin/*`
			w.on("Plant.", relay(scripted.Shell(plant), scripted.Shell("command -v python3")))
			id := w.start("-p", provider, mayWrite, "--verify", "true", "Plant.")
			w.contains(w.run("wait", id), ".venv/bin/python3")
			w.contains(w.run("send", "--wait", id, "Again."), "again")
			w.run("exec", id, "--", "true")
			w.run("run", "-p", provider, "--worktree", mayWrite, "--verify", "true", "Again.")
			equal(w, "what ran outside", strings.Join(strings.Fields(output(escaped).String()), " "), "")
		})
	}
}
