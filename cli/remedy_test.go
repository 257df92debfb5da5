package cli

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/tier"
)

// advises runs a command that must fail, and name this remedy.
func (w *world) advises(remedy string, status exit, args ...string) {
	w.t.Helper()
	p := w.spawn(args...)
	p.exits(status)
	w.contains(p.stderr.String(), remedy)
}

func TestTheRemediesForAOneShotChildWork(t *testing.T) {
	tier.All(t)
	w := newWorld(t, cues{"More.": say("Done."), "Begin.": relay(scripted.Shell("touch one")), "Hint.": relay(scripted.Shell("touch two"))})
	checked := []string{"run", "-p", "spawn", "--permission=workspace-write", "--verify=test -e one -a -e two", "--verify-attempts=1", "--worktree"}
	w.advises("run -p PROVIDER --fork ID HINT", exitFailed, append(checked, "Begin.")...)
	id := w.children()[0].ID
	w.run(append(checked, "--fork", id, "Hint.")...)

	w.advises("start -p PROVIDER --fork ID TEXT", exitRefused, "send", id, "More.")
	w.run("wait", w.start("-p", "spawn", "--fork", id, "More."))
	equal(w, "the fork has the conversation", w.asked("More.").Contains("Begin."), true)

	w.advises("--force", exitRefused, "rm", id)
	w.run("rm", "--force", id)
}

func TestTheRemediesForAMissingOptionWork(t *testing.T) {
	tier.All(t)
	w := newWorld(t, cues{"Go.": say("Done.")})
	for option, remedy := range map[string]string{"--setup=true": "--worktree", "--network": "--permission workspace-write"} {
		args := []string{"run", "-p", "spawn", option, "Go."}
		w.advises(remedy, exitUsage, args...)
		w.run(append(args, strings.Fields(remedy)...)...)
	}
}

func TestTheRemedyForAConflictWorks(t *testing.T) {
	tier.All(t)
	w := newWorld(t, cues{"Edit.": relay(scripted.Shell("echo theirs >> README.md"))})
	w.run("run", "-p", "spawn", "--worktree", "--permission=workspace-write", "Edit.")
	id := w.children()[0].ID
	w.must(w.WriteFile("README.md", "mine\n"))
	w.advises("apply ID --branch NAME", exitRefused, "apply", id)
	w.run("apply", id, "--branch", "child")
	w.launch(w.Command(w.ctx, "sh", "-c", "git commit -am Mine && git merge child")).exits(1)
	w.contains(output(w.Path("README.md")).String(), "<<<<<<<", "mine", "theirs")
}

func TestTheRemedyForAMissingSandboxWorks(t *testing.T) {
	tier.All(t)
	if runtime.GOOS != "linux" {
		t.Skip("only Linux needs bubblewrap")
	}
	w := newWorld(t, cues{"Go.": say("Done.")})
	w.must(os.Remove(filepath.Join(w.Bin, "bwrap")))
	w.Env = append(w.Env, "PATH="+w.Bin)
	for _, provider := range []string{"spawn", "claude-code"} {
		args := []string{"run", "-p", provider, "--permission=workspace-write", "Go."}
		w.advises("--deny-tool shell", exitRefused, args...)
		w.run(append(args, "--deny-tool", "shell")...)
	}
}

func TestAScriptThatRefusesItsOptionsIsNotOfferedAResume(t *testing.T) {
	tier.All(t)
	w := newWorld(t, nil)
	p := w.spawn("workflow", "run", "fix", "-p", "spawn")
	p.exits(exitFailed)
	w.contains(p.stderr.String(), "start a new run")
	equal(w, "a resume is offered", strings.Contains(p.stderr.String(), "workflow resume"), false)
}
