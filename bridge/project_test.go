package bridge_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/bridge"
	"github.com/dsh-gateway/dsh-gateway/internal/app/config"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/gittest"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/tier"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// newCheckingRig can start children that have a verify command, which needs a sandbox.
func newCheckingRig(t *testing.T) *rig {
	tier.Default(t)
	r, _ := newGitRig(t)
	return r
}

// share writes the project's file, and trusts it.
func (r *rig) share(yaml string) {
	r.t.Helper()
	r.files().Write(config.ProjectFileName, yaml)
	file, err := config.ReadProject(r.project, nil)
	r.must(err)
	r.must(file.Trust(r.home))
}

func (r *rig) files() gittest.Dir { return gittest.Dir{T: r.t, Path: r.project} }

// stored returns what a child was started with.
func (r *rig) stored(id string) seam.Request {
	r.t.Helper()
	child, err := r.Person(r.project).Get(id)
	r.must(err)
	return child.Request
}

func TestAHostGetsTheRowsOfItsRootWhileTheyAreTrusted(t *testing.T) {
	r := newCheckingRig(t)
	const rows = "tools: {fixer: {provider: able, permission: workspace-write, verify: make test}, rare: {provider: absent}}"
	r.share(rows)
	h := r.connect(bridge.MCPOptions{}, r.project)
	equal(r, "the shared row", h.tools()["fixer"].permissions(), "read-only workspace-write")
	id := h.call("fixer", task("run_in_background", true)).succeeds().ID
	equal(r, "the check", r.stored(id).Verify, "make test")
	h.call("rare", task()).fails("there is no provider", "absent")

	r.files().Write(config.ProjectFileName, strings.Replace(rows, "workspace-write", "danger-full-access", 1))
	h.call("fixer", task()).fails("has changed since it was trusted", "dsh-gateway trust")
	equal(r, "the row is still listed", h.tools()["fixer"].description, "")
}

func TestAnUntrustedFileIsIgnoredWithANotice(t *testing.T) {
	r := newRig(t)
	r.files().Write(config.ProjectFileName, "verify: make test\nnot even: [YAML")
	h := r.host()
	id := h.call("subagent", task("permission", "workspace-write", "run_in_background", true)).succeeds("is not trusted").ID
	equal(r, "the check", r.stored(id).Verify, "")
	r.nextTurn()
	call := h.begin(r.ctx, "subagent", task())
	r.nextTurn().answer("Done.")
	receive(r, call).succeeds("is not trusted", "Done.")
}

func TestWhichChildrenGetTheProjectsDefaults(t *testing.T) {
	r := newCheckingRig(t)
	out, other := r.directory(), r.directory()
	r.files().Write("sub/file", "text")
	r.share(fmt.Sprintf("{setup: 'true', verify: npm test, addDirs: [../%s, ../missing]}", filepath.Base(out)))
	got := func(request seam.Request) string {
		request.Provider, request.Prompt = "able", "Work."
		receipt, err := r.Person(filepath.Join(r.project, "sub")).Start(r.ctx, request)
		r.must(err)
		request = r.stored(receipt.ID)
		return fmt.Sprint(request.Setup, "|", request.Verify, "|", request.AddDirs, "|", strings.Contains(receipt.Notice, "missing"))
	}
	const write = seam.WorkspaceWrite
	equal(r, "a reader", got(seam.Request{}), "||[]|false")
	equal(r, "an agent that only reads", got(seam.Request{Permission: write, Agent: "Explore"}), "||[]|false")
	equal(r, "a writer", got(seam.Request{Permission: write}), "|cd .. || exit; npm test|["+out+"]|true")
	equal(r, "with its own", got(seam.Request{Permission: write, Verify: "make", AddDirs: []string{other}}), "|make|["+out+" "+other+"]|true")
	equal(r, "a reader in a worktree", got(seam.Request{Worktree: true}), "cd .. || exit; true||[]|false")
	equal(r, "declining the setup", got(seam.Request{Worktree: true, NoProjectSetup: true}), "||[]|false")
	equal(r, "declining", got(seam.Request{Permission: write, NoProjectVerify: true, NoProjectDirs: true}), "||[]|false")
	r.configure(fmt.Sprintf(`projects: {%q: {verify: "", addDirs: [%q]}}`, r.project, other))
	equal(r, "under the user's row", got(seam.Request{Permission: write}), "||["+other+"]|false")
	r.configure(fmt.Sprintf(`projects: {%q: {disabled: true}}`, r.project))
	equal(r, "switched off", got(seam.Request{Permission: write}), "||[]|false")
}

func TestTheUsersRowsLieOverTheProjects(t *testing.T) {
	r := newRig(t)
	r.share("verify: npm test\ntools: {fixer: {provider: codex, model: big, effort: high, verify: make}, spare: {provider: codex}}")
	r.configure(`tools: {fixer: {provider: dsh, effort: low, verify: ""}, spare: {disabled: true}}`)
	request, err := r.FromRow("fixer", seam.Request{Workspace: r.project})
	r.must(err)
	equal(r, "the row", fmt.Sprintln(request.Provider, request.Model, request.Effort, request.Verify, request.NoProjectVerify), "dsh big low  true\n")
	_, err = r.FromRow("spare", seam.Request{Workspace: r.project})
	expect.Contains(t, fmt.Sprint(err), "there is no tool row")
}

func TestAChildInAWorktreeGetsTheRowsOfTheCheckoutNotOfItsCopy(t *testing.T) {
	r := newCheckingRig(t)
	r.share("verify: make test\ntools: {helper: {provider: able, permission: workspace-write}}")
	_, err := r.Person(r.project).Start(r.ctx, seam.Request{Provider: "able", Prompt: "Work.", Permission: seam.WorkspaceWrite, Worktree: true, MaxDepth: new(2)})
	r.must(err)
	child := r.nextTurn()
	r.must(os.WriteFile(filepath.Join(child.Workspace, config.ProjectFileName), []byte("verify: 'true'"), 0o600))
	id := r.use(child, "helper", task("run_in_background", true)).succeeds().ID
	equal(r, "the check", r.stored(id).Verify, "make test")
}

func TestAModelsVerifyCommandIsOneThatTheChildCouldRun(t *testing.T) {
	r := newCheckingRig(t)
	r.files().Write(".claude/agents/editor.md", "---\ntools: Read, Edit\n---\nYou edit.")
	r.must(r.Register(seam.Backend{Name: "bare", Provider: puppet{}}))
	r.must(r.Register(seam.Backend{Name: "vetted", AutoReview: true, Provider: puppet{capabilities: seam.Capabilities{AutoReview: true, Permissions: []seam.Permission{seam.ReadOnly}}}}))
	r.share(`
tools:
  vetted: {provider: vetted}
  open: {provider: able}
  mute: {provider: able, toolFilter: {deny: [shell]}}
  fixed: {provider: able, toolFilter: {deny: [shell]}, verify: make test, agent: editor}
  managed: {provider: bare}
`)
	h := r.connect(bridge.MCPOptions{}, r.project)
	_, offered := h.tools()["fixed"].Properties["verify"]
	equal(r, "a row with a check offers another", offered, false)
	id := h.call("open", task("verify", "go vet", "agent", "Plan", "run_in_background", true)).succeeds().ID
	equal(r, "the arguments", r.stored(id).Verify+" "+r.stored(id).Agent, "go vet Plan")
	h.call("fixed", task("run_in_background", true)).succeeds()
	h.call("mute", task("verify", "id")).fails("UNAUTHORIZED", "may not run commands")
	h.call("open", task("verify", "id", "agent", "editor")).fails("UNAUTHORIZED", "may not run commands")
	r.files().Write(".claude/settings.json", `{"permissions": {"deny": ["Bash(git push:*)"]}}`)
	h.call("open", task("verify", "make && git push")).fails("UNAUTHORIZED", "Bash(git push:*)")
	h.call("vetted", task("verify", "id")).fails("UNAUTHORIZED", "auto review")
	h.call("managed", task("verify", "id")).fails("UNAUTHORIZED", "only its provider")
	h.call("fixed", task("verify", "true")).fails("a verify command of its own")
	h.call("fixed", task("agent", "general-purpose")).fails("always runs the agent")
	h.call("open", task("agent", "edtor")).fails("there is no agent", "editor")
}

func TestARowsKeysReachTheChild(t *testing.T) {
	r := newCheckingRig(t)
	out := r.directory()
	r.share(fmt.Sprintf("tools: {full: {provider: able, permission: workspace-write, agent: Plan, mcpServers: [db]}, "+
		"wide: {provider: able, permission: workspace-write, addDirs: [%q], passEnv: [GH_TOKEN], setup: make, verify: make, verifyAttempts: 5}}", out))
	h := r.connect(bridge.MCPOptions{}, r.project)
	h.tools()
	h.call("full", task("run_in_background", true)).succeeds("runs as read-only")
	child := r.nextTurn()
	equal(r, "the servers", fmt.Sprint(child.UserServers), "[db]")
	expect.Contains(t, child.Persona, "You plan")
	request := r.stored(h.call("wide", task("run_in_background", true)).succeeds().ID)
	equal(r, "the rest", fmt.Sprint(r.nextTurn().AddDirs, request.PassEnv, request.VerifyAttempts), "["+out+"] [GH_TOKEN] 5")
}

func TestTrustIsForWhatWasRead(t *testing.T) {
	r := newRig(t)
	r.files().Write(config.ProjectFileName, "tools: {shown: {provider: able}}")
	shown, err := config.ReadProject(r.project, nil)
	r.must(err)
	r.files().Write(config.ProjectFileName, "tools: {swapped: {provider: able}}")
	r.must(shown.Trust(r.home))
	_, err = r.FromRow("swapped", seam.Request{Workspace: r.project})
	expect.Contains(t, fmt.Sprint(err), "has changed since it was trusted")
}
