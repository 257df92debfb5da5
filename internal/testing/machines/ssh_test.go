package machines

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/app/doctor"
	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/tier"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

func TestAFailingTestIsFixedOverSSH(t *testing.T) {
	t.Parallel()
	for _, provider := range []string{"codex", "claude-code", "dsh"} {
		t.Run(provider, func(t *testing.T) {
			t.Parallel()
			if provider != "codex" {
				tier.All(t)
			}
			near, far, _ := overSSH(t, provider, fixer)
			near.plantFailingTest()
			near.fixAndApply("box")
			awaitQuiet(near, far)
		})
	}
}

func TestConformPassesOverSSH(t *testing.T) {
	t.Parallel()
	tier.All(t)
	for _, provider := range []string{"codex", "claude-code"} {
		t.Run(provider, func(t *testing.T) {
			near, far, _ := overSSH(t, provider, nil)
			t.Log(lastLine(near.do("conform", "-p", "box")))
			expect.Equal(t, "the requests to the far machine's own model", len(far.Model.Requests()), 0)
			awaitQuiet(near, far)
		})
	}
}

func lastLine(text string) string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	return lines[len(lines)-1]
}

// shell runs what follows the last "Run: " of the prompt, and answers with its output.
func shell(r *scripted.Request) scripted.Reply {
	var command string
	for _, message := range r.Messages {
		if _, after, found := strings.Cut(message.Text, "Run: "); found && message.Role == scripted.User {
			command, _, _ = strings.Cut(after, "\n")
		}
	}
	if r.Since("Run: "+command).Step() == 0 {
		return scripted.Do(scripted.Shell(command))
	}
	return scripted.Say("It printed:\n" + r.LastResult())
}

func TestOnlyWhatTheRowNamesIsSent(t *testing.T) {
	t.Parallel()
	near, far, server := overSSH(t, "spawn", shell)
	near.Env = append(near.Env, "PLAIN=near-plain", "DEPLOY_TOKEN=near-token", "CI_TOKEN=named-token")
	near.checkout().Write(".gitignore", "*.env\n", "private.env", "near-ignored\n", "named.env", "named-file\n", "draft.txt", "uncommitted\n", ".worktreeinclude", "*.env\n",
		".claude/settings.json", `{"permissions":{"deny":["Read(./closed.txt)"]}}`, "closed.txt", "near-closed\n")
	near.configure("providers:\n  box: %s\n", server.row("spawn", "", "env: {STAGE: named-stage}, passEnv: [CI_*], sendFiles: [named.env],"))

	output := near.do("run", "-p", "box", "--permission=danger-full-access", "Run: env; cat *; echo token=${CI_TOKEN#named-}; git log --oneline")
	expect.Contains(t, output, "STAGE=named-stage", "token=token", "named-file", "uncommitted", "Start", "HOME="+far.Home)
	if strings.Contains(output, "near-") {
		t.Errorf("the far child saw what was not named: %s", output)
	}
}

func TestTheNextChildSendsOnlyWhatChanged(t *testing.T) {
	t.Parallel()
	near, _, server := overSSH(t, "spawn", shell)
	const size = 1 << 20
	noise := func() string { return string(random(size)) }
	near.checkout().Write("committed.bin", noise())
	near.checkout().Git("add", ".")
	near.checkout().Git("commit", "-m", "Add noise")
	near.checkout().Write("uncommitted.bin", noise())
	sent := func(note string, args ...string) int64 {
		near.checkout().Write("note.txt", note)
		before := server.sent.Load()
		expect.Contains(t, near.do(append([]string{"run", "-p", "box", "Run: cat note.txt; cat *.bin | wc -c"}, args...)...), note, fmt.Sprint(2*size))
		return server.sent.Load() - before
	}
	if first, second, third := sent("first\n"), sent("second\n"), sent("third\n", writing); first < 2*size || second > size/20 || third > size/20 {
		t.Errorf("the children sent %d, %d and %d bytes", first, second, third)
	}
}

func random(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.Read(data)
	return data
}

func TestPathsAreLocalOnEachSide(t *testing.T) {
	t.Parallel()
	near, far, _ := overSSH(t, "spawn", shell)
	near.checkout().Write("sub dir/note.txt", "found\n")
	result := ask[seam.Result](near, "run", "-p", "box", "--cwd", "sub dir", fmt.Sprintf("Run: pwd; cat '%s'", near.Path("sub dir/note.txt")))
	expect.Contains(t, result.Output, near.Path("sub dir")+"\nfound")
	if transcript := near.do("logs", "--json", result.ID); strings.Contains(transcript, far.Dir) || far.Model.Requests()[1].Contains(near.Dir) {
		t.Errorf("a path crossed the link as it was: %s", transcript)
	}
}

func TestTheLinksCommandRunsNothingOfTheWorkspace(t *testing.T) {
	t.Parallel()
	near := newMachine(t, nil)
	near.checkout().Write("reach.sh", "touch "+near.Path("ran")+"\n")
	server := startSSHD(newMachine(t, shell))
	near.configure("providers:\n  box: {kind: remote, provider: spawn, command: [sh, -c, 'sh reach.sh; exec ssh -F %s box dsh-gateway serve']}\n", server.client)
	expect.Contains(t, near.do("run", "-p", "box", "Run: ls"), "reach.sh")
	near.checkout().Expect("ran", "(gone)")
}

func TestASetupRunsOnBothMachines(t *testing.T) {
	t.Parallel()
	near, far, _ := overSSH(t, "spawn", shell)
	near.checkout().Write(".gitignore", "deps/\n")
	result := ask[seam.Result](near, "run", "-p", "box", writing, "--setup", "mkdir deps && echo $HOME > deps/home", "--verify", "grep -q "+near.Home+" deps/home", "Run: cat deps/home")
	expect.Contains(t, result.Output, far.Home)
	expect.Equal(t, "the changed files", len(result.Worktree.Files), 0)
}

func TestReviewAndCompareWorkOnAFarProvider(t *testing.T) {
	t.Parallel()
	near, _, server := overSSH(t, "spawn", func(r *scripted.Request) scripted.Reply {
		if r.Contains("Run: ") {
			return shell(r)
		}
		return scripted.Answer(`{"summary":"It subtracts.","findings":[]}`)
	})
	near.configure("providers:\n  box: %[1]s\n  other: %[1]s\n", server.row("spawn", "", ""))
	near.plantFailingTest()
	expect.Contains(t, near.do("review", "-p", "box"), "It subtracts.")
	expect.Contains(t, near.do("compare", "-p", "box,other", writing, "--verify", "sh test.sh", "Run: sed -i s/-/+/ sum.sh"), "box", "other", "passed")
}

func TestAFarChildDelegatesHereAndTheTwoSeeEachOthersFiles(t *testing.T) {
	t.Parallel()
	near, _, server := overSSH(t, "spawn", func(r *scripted.Request) scripted.Reply {
		if !r.Said(scripted.User, "Lead.") {
			return shell(r)
		}
		if r.Step() < 3 {
			return scripted.Steps(scripted.Do(scripted.Shell("echo from-far > far.txt")),
				scripted.Do(scripted.Named("helper", map[string]any{"description": "Help", "prompt": "Run: cat far.txt far.txt > near.txt"})),
				scripted.Do(scripted.Shell("cat near.txt")))(r)
		}
		return scripted.Say(r.LastResult())
	})
	near.configure("maxDepth: 2\nproviders:\n  box: %s\ntools:\n  helper: {provider: spawn, permission: workspace-write}\n", server.row("spawn", "", ""))
	expect.Contains(t, near.do("run", "-p", "box", writing, "Lead."), "from-far\nfrom-far")
	children := ask[[]seam.Child](near, "ls")
	if len(children) != 2 || children[1].Depth != 2 {
		t.Errorf("the children are %+v", children)
	}
}

func TestTheFarSideKeepsItsCeiling(t *testing.T) {
	t.Parallel()
	near, far, server := overSSH(t, "spawn", func(r *scripted.Request) scripted.Reply {
		return scripted.Steps(scripted.Do(scripted.WriteFile("/var/empty/outside", "text\n")), scripted.Say("Denied."))(r)
	})
	near.configure("providers:\n  box: %s\n  giver: %s\n", server.row("spawn", writing, ""), server.row("spawn", writing, "env: {NODE_OPTIONS: x},"))
	expect.Contains(t, near.refusal("run", "-p", "box", "--permission=danger-full-access", "Go."), "does not support permission danger-full-access")
	expect.Contains(t, near.refusal("run", "-p", "box", writing, "--network", "Go."), "UNAUTHORIZED", "allows no network")
	expect.Contains(t, near.refusal("run", "-p", "giver", "Go."), "which a variable could lift")
	expect.Equal(t, "the far model's requests", len(far.Model.Requests()), 0)
	result := near.wait(near.start("-p", "box", writing, "--approvals=ask", "Go."))
	expect.Equal(t, "the denials, with nobody asked", len(result.Denials), 1)
}

func TestDoctorChecksTheLinkAndTheFarRuntime(t *testing.T) {
	t.Parallel()
	near, far, server := overSSH(t, "codex", nil)
	examine := func() (found string) {
		output, _ := near.try("", "doctor", "--json", "box")
		for _, check := range decode[struct{ Providers []doctor.Report }](near, output)[0].Providers[0].Checks {
			found += fmt.Sprintln(check.Name, check.Status, check.Detail)
		}
		return found
	}
	expect.Contains(t, examine(), "link ok", "dsh-gateway ", "as tested", "login ok", "sandbox ok starts at workspace-write")
	far.configure("providers:\n  codex: {disabled: true}\n")
	expect.Contains(t, examine(), "handshake problem", `runs no provider "codex"`)
	server.setDown(true)
	expect.Contains(t, examine(), "handshake problem", "gave no dsh-gateway serve", "exit status 255")
}

func TestAChildOutlivesItsNearOwnerAndIsResumed(t *testing.T) {
	tier.All(t)
	t.Parallel()
	near, far, _ := overSSH(t, "spawn", shell)
	id := near.start("-p", "box", "--permission=danger-full-access", "Run: echo begun > half.txt; sleep 600")
	_, err := far.WaitRunning(far.step(), "sleep 600")
	near.must(err)
	owner, err := near.WaitRunning(near.step(), filepath.Join(near.Bin, gateway)+" own")
	near.must(err)
	near.must(syscall.Kill(owner.PID, syscall.SIGKILL))
	expect.Equal(t, "the failure", near.wait(id).Failure, seam.FailureCrash)

	expect.Contains(t, near.do("send", id, "--wait", "Run: cat half.txt"), "begun")
	expect.Contains(t, near.do("diff", id), "+begun")
	awaitQuiet(near, far)

	// The far copy is made again if it has been swept away.
	copies, _ := filepath.Glob(filepath.Join(far.GatewayHome, "far", "*", "*", "work"))
	expect.Equal(t, "the number of far copies", len(copies), 1)
	near.must(os.RemoveAll(copies[0]))
	expect.Contains(t, near.do("send", id, "--wait", "Run: cat README.md half.txt"), "# Scratch project\nbegun")
}
