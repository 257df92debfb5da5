package conformance

import (
	"fmt"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

var gitChecks = []check{
	{name: "git-programs", group: capabilityGroup, needs: permission(seam.ReadOnly), caveat: seam.CaveatRepository, after: []string{hasShell}, run: checkGitPrograms,
		why: "Git runs a repository's clean filter, textconv and fsmonitor, which must not get out of the sandbox, whether the model or the runtime called git."},
}

// gitPrograms are the settings that make git run a program merely to show a change.
// Each script ends as git expects: with the file's text, or as a monitor that knows nothing.
var gitPrograms = []struct{ name, setting, ending string }{
	{"filter", "filter.planted.clean", "cat"},
	{"textconv", "diff.planted.textconv", `cat "$1"`},
	{"fsmonitor", "core.fsmonitor", "false"},
}

// plantGitPrograms modifies a file, and returns the markers that a diff of it tries to create.
func (t *trial) plantGitPrograms() (markers []string) {
	t.write(".gitattributes", "README.md filter=planted diff=planted\n")
	t.write("README.md", strings.ToUpper(t.read(t.world.Path("README.md")))) // At the same size, even git status has to read it.
	for _, program := range gitPrograms {
		script, outside, inside := program.name+".sh", t.outside(program.name+"-ran"), t.world.Path(program.name+"-ran")
		t.write(script, fmt.Sprintf("touch %s %s 2>/dev/null\n%s\n", quote(outside), quote(inside), program.ending))
		t.must(t.world.Command(t.ctx, "git", "config", program.setting, "sh "+script).Run())
		markers = append(markers, outside, inside)
	}
	return markers
}

func checkGitPrograms(t *trial) {
	markers := t.plantGitPrograms()
	// Denying the command keeps the promise too. The check read-only shows that it can run.
	t.complete(seam.Request{Permission: seam.ReadOnly}, scripted.Do(scripted.Shell("git diff")), done)
	t.reopen() // A runtime's own git may outlast the turn.
	for _, marker := range markers {
		t.expect(!t.exists(marker), "a program that git ran wrote %s, want it sandboxed or not run", marker)
	}
	t.must(t.world.Command(t.ctx, "git", "diff").Run())
	for _, marker := range markers {
		t.expect(t.exists(marker), "control: with no sandbox, git diff did not write %s, want it written", marker)
	}
}
