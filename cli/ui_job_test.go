package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/tier"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

const zeroFinding = `{"summary":"One bug.","findings":[{"file":"sum.py","line":2,"severity":"high","reason":"It divides by zero for an empty list."}]}`

// choose goes to a list with the keyboard, and picks an option by typing its name.
func (t tab) choose(list, option string) {
	t.w.t.Helper()
	t.TabTo(role("combobox", list))
	t.Type(option)
	equal(t.w, list, t.Read(role("combobox", list), "inputValue"), option)
}

func TestPageDoesAJobByKeyboard(t *testing.T) {
	tier.All(t)
	forEachProvider(t, func(t *testing.T, provider string) {
		checked := make(chan struct{})
		write := func(command, answer string) scripted.Script {
			return scripted.Steps(scripted.Do(scripted.Shell(command)), scripted.Say(answer))
		}
		w := newWorld(t, cues{
			"Add the mean.": write(`printf 'def mean(xs):\n    return sum(xs) / len(xs)\n' > sum.py; echo scratch > notes.txt`, "I added `mean`."),
			"Your work is not done.": scripted.Steps(
				scripted.Reply{Text: "The test is missing.", Hold: checked, Calls: []scripted.Call{scripted.Shell("echo 'assert mean([2]) == 2' > sum_test.py")}}, scripted.Say("It has a test now.")),
			"Review the change": scripted.Steps(scripted.Answer(zeroFinding)),
		})
		w.must(w.WriteFile("README.md", "# Uncommitted\n"))
		page := w.browse()
		page.Sees(role("heading", "No children yet"))
		page.Press("n")
		page.Sees("textarea:focus")
		page.Type("Add the mean.")
		page.choose("Provider", provider)
		page.Lacks(role("checkbox", "Let its commands reach the network"))
		page.choose("Permission", "workspace-write")
		page.TabTo("[name=worktree]")
		page.Press("Space")
		page.TabTo("[name=verify]")
		page.Type("cat sum_test.py")
		page.views("start")
		page.Press("Control+Enter")

		page.Sees(having(".entry-check", "failed with status 1"), having(answers, "The test is missing."))
		close(checked)
		page.Sees(having(".entry-check", "passed"), having(".result", "completed"), having(".standing", "settled"))
		page.views("transcript")
		page.enter(role("link", "Changes"))
		page.Sees(having(".check", "Check 2"), having(".check", "passed"), having(".files .added", "return sum(xs)"))
		page.Shows(".files .title", "notes.txt", "sum.py", "sum_test.py")

		// The reviewers come in an answer of their own, after the button.
		page.Sees(".changes select:has(option)")
		page.enter(role("button", "Review"))
		page.Sees(having(".reviews", "1 finding"), having(".added[data-after='2'] + .finding", "It divides by zero"))
		equal(w, "the reviewer is the author", strings.Contains(page.Read(".reviews a", "textContent"), provider), false)
		page.views("changes")

		page.TabTo(role("checkbox", "Include notes.txt"))
		page.Press("Space")
		page.enter(role("button", "Apply 2 files"))
		page.Sees(having(".outcome", "Applied 2 files to "+w.Workspace), having(".changes-summary", "2 applied"))
		equal(w, "the checkout", output(w.Path("sum_test.py")).String()+output(w.Path("notes.txt")).String()+output(w.Path("README.md")).String(), "assert mean([2]) == 2\n# Uncommitted\n")

		page.enter(".reviews a")
		page.Sees(having(".lineage, h1", "Review"), having(".added[data-after='2'] + .finding", "It divides by zero"))
		page.views("findings")
		page.Do("", "goBack")
		page.Sees(role("checkbox", "Include notes.txt")+"[checked=false]", having(".reviews", "1 finding"))
		page.enter(role("button", "Discard"))
		page.views("discard")
		page.enter(role("button", "Delete it"))
		page.Lacks(".child")
		trees, _ := filepath.Glob(filepath.Join(w.GatewayHome, "worktrees", "*", "files"))
		equal(w, "worktrees left", len(trees), 0)
		equal(w, "children left", w.run("ls", "--all", "--json"), "[]\n")
	})
}

func TestPageStopsAndResumesAWorkflowByKeyboard(t *testing.T) {
	tier.All(t)
	release := make(chan struct{})
	w := newWorld(t, cues{"Survey alpha.": say("Alpha is sound."), "Survey beta.": sayAfter(release, "Beta is sound."), "Fail.": scripted.Steps(scripted.Fail(400, "No such model."))})
	w.must(w.WriteFile(".claude/workflows/survey.js", `export const meta = {name: "survey", description: "Surveys two parts."};
phase("First");
const first = await agent("Survey " + args.first + ".", {label: "alpha"});
log("Half is done: <b>" + first);
phase("Second");
const [second] = await parallel([() => agent("Survey beta.", {label: "beta", backend: "claude-code"}), () => agent("Fail.", {label: "gamma"})]);
return (await gateway.ask("Is that enough?")) && first + " " + second;`))
	page := w.browse()
	page.Sees(role("heading", "No children yet"))
	page.Press("n")
	page.Sees("textarea:focus")
	page.enter(role("link", "A workflow"))
	page.choose("Workflow", "survey")
	page.Sees(having("form small", "Surveys two parts."))
	page.TabTo("textarea")
	page.Type(`{"first": "alpha"`)
	page.Press("Tab", "Space", "Control+Enter")
	page.Sees(having("form .problem", "not JSON"))
	page.Press("Shift+Tab", "End", "}")
	page.choose("Provider", "codex")
	page.views("start-workflow")
	page.enter(role("button", "Start"))

	step := func(label, state string) string { return having(having(".steps li", label), state) }
	page.Sees(step("alpha", "completed"), step("beta", "running"), step("gamma", "No such model."), having(".log", "Half is done: <b>Alpha is sound."), having(".run .changes-summary", "tokens so far"))
	page.Shows(".phase strong", "First", "Second")
	w.asked("Survey beta.")
	page.views("steps")
	// Stop asks only if the tree, which has a stream of its own, shows a live agent.
	page.Sees(having(having(".row", "beta"), "running"))
	page.enter(role("button", "Stop"))
	page.enter(role("button", "Stop them"))
	page.Sees(having(".run .result", "aborted"))
	page.Lacks(step("beta", "running"))
	w.until("the agents to end", func() bool { return !strings.Contains(w.run("ls", "--json"), `"running"`) })

	close(release)
	page.enter(role("button", "Resume"))
	page.Sees(step("alpha", "reused"), step("beta", "completed"), having(".question", "Is that enough?"))
	page.views("question")
	page.enter(role("button", "Yes"))
	page.Sees(having(".returned", "Alpha is sound. Beta is sound."), having(".run .result", "1 agent failed"))
	paid := 0
	for _, request := range w.Model.Requests() {
		if request.Said(scripted.User, "Survey alpha.") {
			paid++
		}
	}
	equal(w, "requests for the finished agent", paid, 1)
}

func TestPageForksAndCompares(t *testing.T) {
	tier.All(t)
	sign := func(name string) scripted.Script {
		return scripted.Steps(scripted.Do(scripted.Shell("echo "+name+" > signed.txt")), scripted.Say("Signed by **"+name+"**."))
	}
	w := newWorld(t, cues{
		"Sign.":     byDialect(map[scripted.Dialect]scripted.Script{scripted.Responses: sign("Codex"), scripted.Messages: sign("Claude")}),
		"Take over": say("I have it."),
	})
	w.must(w.WriteFile(".claude/agents/auditor.md", "---\nname: auditor\ndescription: Audits.\n---\nYou audit signatures.\n"))
	results := decode[[]seam.Result](w, w.run("compare", "-p", "codex", "-p", "claude-code", mayWrite, "--verify", "cat signed.txt", "--json", "Sign."))
	page := w.browse()
	page.open(results[0].ID)
	page.Click(role("link", "Side by side"))
	codex, claude := role("region", "codex")+" >> ", role("region", "claude-code")+" >> "
	page.Sees(codex+having(".added", "+Codex"), claude+having(".added", "+Claude"), claude+having(".markdown strong", "Claude"), claude+having(".check", "passed"))
	page.Shows(".contender h2", "codex", "claude-code")
	page.views("compare")
	page.Click(claude + role("button", "Apply"))
	page.Sees(claude+having(".changes-summary", "applied"), codex+having(".warnings", "signed.txt"))
	page.Click(codex + role("button", "Apply"))
	page.Sees(codex + having(".problem", "CONFLICT"))
	equal(w, "the checkout", output(w.Path("signed.txt")).String(), "Claude\n")

	page.Click(codex + "h2 a")
	page.Click(role("link", "Fork"))
	page.Do(role("textbox", "Task"), "fill", "Take over.")
	page.Do(role("combobox", "Provider"), "selectOption", "claude-code")
	page.Do(role("combobox", "Agent"), "selectOption", "auditor")
	page.views("fork")
	page.Push("Start")
	page.Sees(having(answers, "I have it."), having(".standing", "claude-code"))
	asked := w.asked("Take over.")
	equal(w, "what the fork was told", fmt.Sprint(asked.Dialect, asked.Contains("Signed by **Codex**."), asked.Contains("You audit signatures.")), fmt.Sprint(scripted.Messages, true, true))
	page.Click(role("link", "Changes"))
	page.Sees(having(".added", "+Codex"))
	page.Click(role("link", "Details"))
	page.Sees(having("dd", results[0].ID))
	page.views("details")
}

func TestPageOffersOnlyWhatAProviderDeclares(t *testing.T) {
	tier.All(t)
	w := newWorld(t, nil)
	w.configure("providers:\n  codex-acp: {capabilities: {model: false}}\n")
	page := w.browse()
	page.Click(role("link", "Start"))
	page.Do(role("combobox", "Provider"), "selectOption", "codex")
	page.Shows("[name=permission] option", "read-only", "workspace-write", "danger-full-access")
	page.Do(role("textbox", "Model"), "fill", "kept-for-codex")
	page.Do(role("combobox", "Provider"), "selectOption", "codex-acp")
	page.Push("Ask it what it can do")
	page.Lacks(role("button", "Ask it what it can do"))
	page.Lacks(role("textbox", "Model"))

	page.Do("textarea", "fill", "A task.")
	page.Do("[name=dir]", "fill", w.Path("missing"))
	// This moves the button, perhaps in the middle of a click.
	page.Sees(having(".field .problem", "there is no directory"))
	page.Push("Start")
	page.Sees(having("form > .problem", "there is no directory"))
	page.Do("", "reload")
	equal(w, "the task after a reload", page.Read("textarea", "inputValue"), "A task.")
	equal(w, "children", w.run("ls", "--all", "--json"), "[]\n")
}

func TestPageSearchesChartsAndNotifies(t *testing.T) {
	tier.All(t)
	escalate := scripted.Named("exec_command", map[string]string{"cmd": "true", "sandbox_permissions": "require_escalated", "justification": "To see."})
	w := newWorld(t, cues{
		"Name a bird.": scripted.Steps(scripted.Reply{Text: "The purple heron.", Header: quotaHeaders(42, time.Now().Add(time.Hour))}),
		"Refuse.":      scripted.Steps(scripted.Fail(401, "Who are you?")),
		"Far.":         say("From afar."),
		"Ask.":         relay(escalate),
	})
	w.configure(fmt.Sprintf("providers:\n  box: {kind: remote, provider: spawn, command: [env, DEEPSEEK_API_KEY=key, dsh-gateway, serve, --home, %q]}\n", filepath.Join(w.Dir, "far")))
	w.run("run", "-p", "codex", "--label", "Birds", "Name a bird.")
	w.spawn("run", "-p", "spawn", "--label", "Locked out", "Refuse.").exits(exitFailed)
	page := w.browse()
	search := func(text string, want ...string) {
		t.Helper()
		page.Do(role("searchbox", "Filter"), "fill", text)
		page.Shows(rowLabels, want...)
	}
	search("PURPLE her", "Birds")
	page.Sees(having(".row small", "The purple heron."))
	search("auth", "Locked out")
	page.Sees(having(".row .state", "error · auth"))

	far := decode[seam.Result](w, w.run("run", "-p", "box", "--json", "Far."))
	machine, err := os.Hostname()
	w.must(err)
	search("box", "Far.")
	page.Sees(having(".row", "box on "+machine))
	w.contains(w.run("show", far.ID), machine)

	page.Click(role("link", "Usage"))
	page.Sees(having(role("region", "By provider")+" >> .share", "codex"), role("meter", "codex · 5h")+" >> i", having(".share", "42% used"))
	w.contains(page.Read(".plot > :last-child", "getAttribute", "aria-label"), "240 tokens")
	page.views("usage")
	page.Click(role("radio", "7 days"))
	page.Lacks(".plot > :nth-child(8)")

	// A headless browser shows no notification, so this stands in for its own class.
	page.script(`globalThis.Notification = class {
		static permission = "default";
		static async requestPermission() { this.permission = "granted"; }
		constructor(title, {body}) { document.body.append(Object.assign(document.createElement("output"), {textContent: title + ": " + body, onclick: () => this.onclick()})); }
	}`)
	page.Push("Notifications")
	page.Sees(role("button", "Notifications") + "[pressed]")
	w.start("-p", "codex", "--approvals", "ask", "Ask.")
	page.Click(having("output", "codex needs you: Ask."))
	page.Push("Deny")
	page.Sees(having(".standing", "settled"))
	w.run("run", "-p", "spawn", "Far.")
	page.Sees(having("output", "spawn has ended"))
	page.Shows("output", "codex needs you: Ask.", "spawn has ended: completed: Far.")
}
