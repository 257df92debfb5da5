package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/browsertest"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/tier"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

func TestPageKnowsWhenItsServerIsGone(t *testing.T) {
	tier.All(t)
	release := make(chan struct{})
	w := newWorld(t, cues{"Toil.": sayAfter(release, "Done.")})
	id := w.start("-p", "spawn", "Toil.")
	page := w.browse()
	page.open(id)
	_, host := page.ui.link()
	const banner = ".outage"

	w.must(page.ui.Process.Signal(syscall.SIGSTOP))
	page.Sees(having(banner, "last known state"), ".stale .pill.tone-running")
	page.views("outage")
	// The page's clock is put forward, and one of its own ticks shows that it has looked at it.
	page.script(`((real) => Date.now = () => real() + 3600_000)(Date.now)`)
	page.Sees(having(".row", "1h ago"), having(banner, "does not answer"))
	equal(w, "a clock has gone on", strings.Contains(page.Read(".standing", "textContent"), "1h"), false)
	w.must(page.ui.Process.Signal(syscall.SIGCONT))
	page.Push("Try again")
	page.Lacks(".stale")

	// The bare address leads a browser that has been let in to the page.
	page.Do("", "goto", "http://"+host+"/#"+id[:5], map[string]string{"waitUntil": "commit"})
	page.Sees(role("heading", "Toil."), having(messages, "Toil."))

	w.must(page.ui.Process.Kill())
	page.ui.exits(-1)
	close(release)
	w.run("wait", id)
	link, _ := w.spawn("ui", "--no-open", "--port", host[strings.Index(host, ":")+1:]).link()
	page.Sees(having(banner, "Open the new link"))
	browsertest.Open(t, w.World, link, "").Sees(role("heading", "Toil."), having(answers, "Done."))
}

func TestPageKeepsWordsAsTheyAre(t *testing.T) {
	tier.All(t)
	const typed, answer = `Delete build/*.o and dist/*.js. Match ^\d+\.\d+$`, "__Gone__ are build/*.o and dist/*.js.\n\n    rm *.o"
	thought, said := make(chan struct{}), make(chan struct{})
	plan := scripted.Named("update_plan", map[string]any{"plan": []map[string]string{{"step": "Look", "status": "completed"}, {"step": "Delete", "status": "in_progress"}}})
	w := newWorld(t, cues{"Hello.": say("Hi."), "Delete build": scripted.Steps(
		scripted.Reply{Thought: "Which **files** are those?", Text: "I will **look** first.", Hold: thought, Calls: []scripted.Call{plan}},
		scripted.Do(scripted.Shell(`printf '\033[31mred\033[0m\n'`)),
		scripted.Reply{Text: answer, Hold: said}),
		"Flood.": relay(scripted.Shell("seq 30000")),
	})
	w.must(w.WriteFile(w.CodexConfig, "tools.update_plan.enabled = true\n"+output(w.CodexConfig).String()))
	id := w.start("-p", "codex", "Hello.")
	page := w.browse()
	page.open(id)
	page.send("Queue", typed)

	// Text and thinking are there while the response is still open.
	page.Sees(having(answers+" strong", "look"), having(".entry-thought", "Which"), having(".standing", "running"))
	page.Shows(messages, "Hello.", typed)
	page.Click(".entry-thought summary")
	page.Sees(having(".entry-thought strong", "files"))
	close(thought)
	page.Sees(having(".plan li[title=in_progress]", "Delete"), having(answers+" strong", "Gone"), having(answers+" pre", "rm *.o"))
	last := ".entry-text >> nth=-1 >> "
	page.Click(last + role("button", "Raw"))
	close(said)
	// Until its last entry the transcript may scroll, and take Copy from under the pointer.
	page.Sees(having(".entry:last-child", "settled"))
	page.Shows(last+".markdown", answer)
	page.Click(last + role("button", "Copy"))
	page.Sees(role("button", "Copied"))
	page.Do(messageBox, "press", "Control+v")
	equal(w, "what was copied", page.Read(messageBox, "inputValue"), answer)
	page.Click(having(".entry-tool_call summary", "printf"))
	equal(w, "a command's output", page.Read(having(".entry-tool_call", "printf")+" >> pre >> nth=-1", "textContent"), "red\n")

	flood := w.start("-p", "codex", "Flood.")
	w.run("wait", flood)
	page.open(flood)
	page.Click(".entry-tool_call summary")
	page.Sees(having("h5", "without its middle"), having(".entry-tool_call pre", "bytes are left out here"), having(".entry-tool_call pre", "30000"))
}

func TestPageSendsEachTextOnce(t *testing.T) {
	tier.All(t)
	w := newWorld(t, cues{"Hello.": say("Hi."), "Hang.": scripted.Steps(scripted.Hang("Hanging."))})
	id, busy := w.start("-p", "codex", "Hello."), w.start("-p", "spawn", "Hang.")
	w.run("wait", id)
	page := w.browse()
	page.open(id)
	// The receipts are held back, as by a slow resume.
	page.script(`((real, held = new Promise((go) => globalThis.release = go)) =>
		globalThis.fetch = (path, how) => real(path, how).then(async (answer) => (path.endsWith("/messages") && await held, answer)))(fetch)`)
	page.submit("Queue", "First.")
	page.Type("Second.")
	page.Push("Steer")
	page.Type("A draft.")
	page.open(busy)
	page.open(id)
	page.Shows(".sending .title", "First.", "Second.")
	page.Do(messageBox, "press", "End")
	page.Type(" More.")
	page.script("release()")
	page.Lacks(".composer [aria-busy]")
	page.Sees(having(messages, "Second."))
	w.run("wait", id)
	page.Shows(messages, "Hello.", "First.", "Second.")
	equal(w, "the draft", page.Read(messageBox, "inputValue"), "A draft. More.")

	page.open(busy)
	for i := range 9 {
		page.send("Queue", fmt.Sprint("Number ", i+1))
	}
	page.Sees(having(".pending", "9 messages are waiting"))
	equal(w, "the last one in sight", page.script(`(({x, y} = document.querySelector(".mailbox li:last-child .title").getBoundingClientRect()) => document.elementFromPoint(x + 4, y + 4).textContent)()`), "Number 9")
	page.views("mailbox")
}

func TestPageTakesPicturesAndRefusesOtherFiles(t *testing.T) {
	tier.All(t)
	w := newWorld(t, cues{"Hello.": say("Hi.")})
	id := w.start("-p", "codex", "Hello.")
	page := w.browse()
	page.open(id)

	w.must(w.WriteFile("paper.pdf", "%PDF-1.4"))
	w.must(w.WriteFile("false.png", "%PDF-1.4"))
	for _, name := range []string{"paper.pdf", "false.png"} {
		page.Do(filePick, "setInputFiles", w.Path(name))
		page.Sees(having(".composer .problem", name+" is not attached"))
		page.Lacks(".composer img")
	}

	page.Click(messageBox)
	page.script(`new Promise((got) => document.createElement("canvas").toBlob(got)).then((picture) =>
		navigator.clipboard.write([new ClipboardItem({"text/plain": new Blob(["a\tb"], {type: "text/plain"}), "image/png": picture})]))`)
	page.Press("Control+v")
	page.Sees(".composer img")
	equal(w, "the pasted text", page.Read(messageBox, "inputValue"), "a\tb")

	page.send("Queue", "")
	page.Sees(".message img")
	_, err := w.Model.Wait(w.ctx, func(r *scripted.Request) bool { return len(r.Messages[len(r.Messages)-1].Images) == 1 })
	w.must(err)
}

func TestPageChangesKeepUp(t *testing.T) {
	tier.All(t)
	begin, end := make(chan struct{}), make(chan struct{})
	w := newWorld(t, cues{"Edit.": scripted.Steps(
		scripted.Reply{Text: "Editing.", Hold: begin, Calls: []scripted.Call{scripted.Shell(`echo new >> résumé.md; printf 'same\r\n' > ends.txt`)}},
		scripted.Reply{Text: "Edited.", Hold: end})})
	w.must(w.WriteFile("résumé.md", "old\n"))
	w.must(w.WriteFile("ends.txt", "same\n"))
	id := w.start("-p", "spawn", "--worktree", mayWrite, "Edit.")
	page := w.browse()
	page.open(id)
	page.Click(role("link", "Changes"))
	page.Sees(having(".changes-summary", "nothing so far"))
	close(begin)
	page.Sees(having(".added", "CRLF"), having(".added", "+new"), role("button", "Apply")+"[disabled]")
	page.Shows(".files .title", "ends.txt", "résumé.md")
	page.Shows(".files .removed", "-same")
	close(end)
	w.run("wait", id)
	w.run("apply", id)
	page.Sees(having(".changes-summary", "· applied"))
	page.Lacks(role("button", "Apply"))
}

func TestPageRefusesASettingInPlainWords(t *testing.T) {
	tier.All(t)
	page := newWorld(t, nil).browse()
	page.Click(role("link", "Settings"))
	form := role("form", "Set maxActiveSubagents") + " >> "
	for _, test := range [][2]string{{"0", "1 or more"}, {"1e21", "must be a whole number"}} {
		page.Do(form+"input", "fill", "3")
		page.Press("Enter")
		page.Sees(form + having("small", "Saved."))
		page.Do(form+"input", "fill", test[0])
		page.Press("Enter")
		page.Sees(form + having(".problem", test[1]))
		page.Shows(form+"small", "The default is 8.")
		page.Lacks(form + ".problem code")
	}
	page.Sees(form + having("p", "for one caller"))
}

func TestPageFollowsTheKeyboard(t *testing.T) {
	tier.All(t)
	escalate := scripted.Named("exec_command", map[string]string{"cmd": "true", "sandbox_permissions": "require_escalated", "justification": "To see."})
	w := newWorld(t, cues{"Lead.": relay(scripted.Named("subagent_spawn", map[string]string{"description": "Nested", "prompt": "Hello."})), "Hello.": say("Hi."), "Ask.": relay(escalate)})
	w.run("run", "-p", "spawn", "--label", "Top", "--max-depth", "2", "Lead.")
	other := decode[seam.Result](w, w.run("run", "-p", "spawn", "--label", "Other", "--json", "Hello."))
	page := w.browse()
	page.open(other.ID)
	find := func(label string) {
		t.Helper()
		page.Press("/")
		page.Type(label)
		page.Press("Enter", "Enter")
		page.Sees(role("heading", label))
	}
	find("Top")
	find("Nested")
	page.Do("", "reload")
	page.Sees(having(rowLabels, "Nested"))
	page.Shows(rowLabels, "Top", "Nested")
	equal(w, "the filter after a reload", page.Read(role("searchbox", "Filter"), "inputValue"), "Nested")

	// Here a child hides the tree.
	page.view("narrow", "light", 800)
	find("Other")
	page.Sees(".child:focus")
	page.Press("/", "Backspace", "Enter", "Enter")
	page.Sees(".child:focus", role("heading", "Other"))
	page.Press("j")
	page.Sees(role("heading", "Top"), ".child:focus")
	page.Press("Escape")
	page.Sees("[role=tree]:focus")

	w.start("-p", "codex", "--approvals", "ask", "Ask.")
	page.enter(role("link", "1 needs approval"))
	page.enter(role("button", "Approve"))
	page.Lacks(".question")
	page.Sees(".child:focus")
	page.TabTo(messageBox)
	page.Press("Escape")
	page.Sees(".child:focus")
	page.Press("Escape")
	page.Sees("[role=tree]:focus")
}

func TestPageSaysThatItIsLoading(t *testing.T) {
	tier.All(t)
	w := newWorld(t, cues{"Hello.": say("Hi.")})
	id := w.start("-p", "spawn", "Hello.")
	page := w.browse()
	page.Sees("#row-" + id)
	page.line.drop()
	page.Click("#row-" + id)
	page.Sees(".child >> " + role("heading", "Loading…"))
	page.line.mend(w.ctx)
	page.Sees(having(answers, "Hi."))
	page.script(`location.hash = "0123456789ab"`)
	page.Sees(role("heading", "No such child"))
}

func TestPageDrawsTheTimelineAfterAnOutage(t *testing.T) {
	tier.All(t)
	w := newWorld(t, cues{"Hello.": say("Hi.")})
	w.must(w.WriteFile("sub/file", ""))
	older := decode[seam.Result](w, w.run("run", "-p", "spawn", "--label", "Older", "--cwd", w.Path("sub"), "--json", "Hello."))
	w.run("run", "-p", "spawn", "--label", "Newer", "Hello.")
	page := w.browse()
	page.Sees(having(".lane", "Newer") + " >> i")
	page.line.drop()
	page.Click("#row-" + older.ID)
	page.Sees(having(".timeline .problem", "cannot be reached"))
	page.line.mend(w.ctx)
	page.Sees(having(".lane", "Older") + " >> i")
	page.Lacks(".timeline .problem")
}

func TestPageCountsTheLinesOfAnEditOfTheSameLength(t *testing.T) {
	tier.All(t)
	w := newWorld(t, cues{"Edit.": relay(scripted.Shell(`printf 'one\ntwo 3\n' > work.txt`))})
	child := decode[seam.Result](w, w.run("run", "-p", "spawn", "--worktree", mayWrite, "--json", "Edit."))
	page := w.browse()
	page.open(child.ID)
	page.Click(role("link", "Changes"))
	page.Shows(".changes-summary .stat", "+2 −0")
	// By a rename, so that the page never sees the file empty.
	edited := filepath.Join(w.Dir, "edited")
	w.must(w.WriteFile(edited, "one\nto\n3\n"))
	w.must(os.Rename(edited, filepath.Join(child.Worktree.Path, "work.txt")))
	page.Shows(".files .stat", "+3 −0")
	page.Shows(".changes-summary .stat", "+3 −0")
}

func TestPageKeepsFindingsOverALateAnswer(t *testing.T) {
	tier.All(t)
	release, answer := make(chan struct{}), scripted.Answer(zeroFinding)
	answer.Hold = release
	w := newWorld(t, cues{"Review the change": scripted.Steps(answer)})
	w.must(w.WriteFile("sum.py", "one\ntwo\n"))
	review := w.spawn("review", "-p", "spawn")
	page := w.browse()
	page.Click(having(".row", "running"))
	// The answer from while it is at work is held back.
	page.script(`((real, held = new Promise((go) => globalThis.release = go)) => globalThis.fetch = (path, how) => real(path, how).then(async (answer) => {
		if (!path.endsWith("/findings") || await answer.clone().json()) return answer;
		document.body.classList.add("held-back");
		return Object.assign(answer, {json: () => held});
	}))(fetch)`)
	page.Click(role("link", "Findings"))
	page.Sees(".held-back")
	close(release)
	review.exits(0)
	page.Sees(having(".standing", "settled"), ".finding")
	page.script("release(null)")
	page.Sees(".finding")
}

func TestPageVouchesOnlyForWhatWasJudged(t *testing.T) {
	tier.All(t)
	w := newWorld(t, cues{"Edit.": relay(scripted.Shell("echo good > work.txt")), "Review the change": scripted.Steps(scripted.Answer(noFindings))})
	w.must(w.WriteFile(".claude/settings.json", `{"permissions": {"deny": ["Read(./secret.sh)"]}}`))
	child := decode[seam.Result](w, w.run("run", "-p", "spawn", "--worktree", mayWrite, "--verify", "grep good work.txt", "--json", "Edit."))
	edit := func(name string) { w.must(w.WriteFile(filepath.Join(child.Worktree.Path, name), "bad\n")) }
	w.run("review", "-p", "spawn", "--child", child.ID)
	page := w.browse()
	page.open(child.ID)
	page.Click(role("link", "Changes"))
	page.Sees(having(".check summary", "passed"), having(".reviews", "no findings"))
	edit("work.txt")
	page.Sees(having(".check", "has been edited since"), having(".reviews", "in an earlier version"))

	// From here on the page cannot see the change.
	page.script(`((real) => globalThis.fetch = (path, how) => path.endsWith("/changes") ? Promise.reject() : real(path, how))(fetch)`)
	page.Sees(having(".changes .problem", "cannot be reached"))
	edit("secret.sh")
	page.Push("Apply")
	page.Sees(having(".changes .problem", "no longer the one that was shown"))
	equal(w, "the checkout", output(w.Path("work.txt")).String(), "")

	w.spawn("review", "-p", "spawn", "--child", child.ID).exits(exitFailed)
	page.Do("", "reload")
	page.Sees(having(".reviews strong", "incomplete"))
	page.Lacks(".reviews .tone-good")
}
