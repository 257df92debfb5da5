package codex

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/gittest"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/tier"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

func TestACommandOutsideTheSandboxDoesNotReadItsCache(t *testing.T) {
	for _, rules := range []bool{false, true} {
		t.Run(fmt.Sprintf("a root with rules=%t", rules), func(t *testing.T) {
			if rules {
				tier.All(t)
			}
			const look = `ls "$GOCACHE" | tee -a seen`
			b := newBench(t, seam.WorkspaceWrite,
				scripted.Do(scripted.Shell(`mkdir "$GOCACHE" && touch "$GOCACHE/planted"`)),
				scripted.Do(scripted.Named(toolShell, object{"cmd": look + "; touch ~/approved", "sandbox_permissions": "require_escalated", "justification": "To build."})),
				scripted.Do(scripted.Shell(`cp seen seen-outside; `+look)))
			b.spec.Cache, b.spec.Root = t.TempDir(), rules
			b.spec.Approve = func(context.Context, seam.Approval) bool { return true }
			want := "planted\n"
			if rules {
				b.write(filepath.Join(b.Home, ".codex/rules/default.rules"), `prefix_rule(pattern=["go"], decision="allow")`)
				want = ""
			}
			b.run()
			expect.Equal(t, "the command left the sandbox", exists(filepath.Join(b.Home, "approved")), true)
			gittest.Dir{T: t, Path: b.Workspace}.Expect("seen-outside", "", "seen", want)
		})
	}
}

func TestASealedSandboxKeepsItsDirectories(t *testing.T) {
	tier.All(t)
	added := gittest.New(t, "first", "1")
	b := newBench(t, seam.WorkspaceWrite, touch(`"$GOCACHE" '`+added.Join("new")+`' '`+added.Join(".git/planted")+`'`))
	b.spec.Cache, b.spec.AddDirs = t.TempDir(), []string{added.Path}
	b.write(filepath.Join(b.Home, ".codex/rules/default.rules"), `prefix_rule(pattern=["touch"], decision="allow")`)
	b.run()
	added.Expect("new", "", ".git/planted", gittest.Gone)
	expect.Equal(t, "wrote in the cache", exists(filepath.Join(b.spec.Cache, "go")), true)
}

func TestACommandThatIsStoppedAtOnceIsReportedOnce(t *testing.T) {
	stopped := scripted.Shell("echo > .git/planted")
	b := newBench(t, seam.WorkspaceWrite, scripted.Do(stopped), scripted.Do(stopped.Direct()), scripted.Do(scripted.Shell("sleep 0.5; echo > .git/planted")))
	results := b.run().of(seam.EventToolResult)
	expect.Equal(t, "results", len(results), 3)
	for _, result := range results {
		expect.Equal(t, "the output", result.Text, "/bin/bash: line 1: .git/planted: Read-only file system\n")
		expect.Equal(t, "failed", result.Tool.Failed, true)
		expect.Equal(t, "the title is the command", strings.HasSuffix(strings.Trim(result.Tool.Title, "'"), "echo > .git/planted"), true)
	}
}
