package cli

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/tier"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

const (
	answers   = ".entry-text .markdown"
	messages  = ".entry-message .markdown"
	filePick  = ".composer input[type=file]"
	rowLabels = ".row .name .cell > span"
)

// picture writes a PNG that is three pixels wide.
func (w *world) picture() (path string, data []byte) {
	var encoded bytes.Buffer
	w.must(png.Encode(&encoded, image.NewGray(image.Rect(0, 0, 3, 2))))
	path = filepath.Join(w.Dir, "picture.png")
	w.must(w.WriteFile(path, encoded.String()))
	return path, encoded.Bytes()
}

func TestPageWatchesAndSteersCodex(t *testing.T) {
	release := make(chan struct{})
	w := newWorld(t, cues{
		"Survey.":        scripted.Steps(scripted.Reply{Text: "I begin with the **README**.", Hold: release, Calls: []scripted.Call{scripted.Shell("cat README.md")}}),
		"Be brief.":      say("Briefly: one file."),
		"What is this?":  scripted.Steps(scripted.Hang("It looks like")),
		"Then conclude.": say("Concluded."),
	})
	page := w.browse()
	page.Sees(role("heading", "No children yet"))
	page.views("empty")

	id := w.start("-p", "codex", "--label", "The survey", "Survey.")
	page.open(id)
	page.Sees(having(answers+" strong", "README"), having("#row-"+id, "running"), having(".lane", "The survey")+" >> i")
	w.contains(page.Read("#row-"+id, "textContent"), "The survey", "codex · continuable · depth 1")

	page.send("Queue", "Never mind.")
	page.Sees(having(".mailbox li", "queued"))
	page.Push("Remove")
	page.Lacks(".mailbox li")

	page.send("Steer", "Be brief.")
	// Only a steer that the runtime holds can no longer be removed.
	page.Sees(having(".mailbox li:not(:has(button))", "steering"))
	close(release)
	page.Sees(having(answers, "Briefly"), having("#row-"+id, "settled"), having(".result", "completed"))
	equal(w, "turns, with the steer", len(page.Texts(".result")), 1)
	page.Lacks(".entry-tool_call pre")
	page.Click(having(".entry-tool_call summary", "cat README.md") + " >> nth=0")
	page.Sees(having(".entry-tool_call pre", "# Scratch project"))

	path, data := w.picture()
	page.Do(filePick, "setInputFiles", path)
	page.send("Queue", "What is this?")
	equal(w, "the model got the image", slices.ContainsFunc(w.asked("What is this?").Messages, func(m scripted.Message) bool {
		return len(m.Images) == 1 && bytes.Equal(m.Images[0].Data, data)
	}), true)
	page.Sees(having(answers, "It looks like"))
	equal(w, "the width of the stored image", page.Read("", "evaluate",
		`(async (img = document.querySelector(".message img")) => { img.loading = "eager"; await img.decode(); return String(img.naturalWidth); })()`), "3")

	page.send("Queue", "Then conclude.")
	page.Push("Interrupt")
	page.Sees(having(".result", "aborted"), having(".mailbox li", "held"), having("#row-"+id, "aborted"))
	page.Push("Deliver now")
	page.Sees(having(answers, "Concluded."))
	page.Shows(messages, "Survey.", "Be brief.", "What is this?", "Then conclude.")
	equal(w, "the model got the removed message", w.lastRequest().Contains("Never mind."), false)

	page.Click(role("link", "Details"))
	page.Sees(having("dd", "read-only"), having("dd", "codex resume"))
}

func TestPageMissesAndRepeatsNothing(t *testing.T) {
	w := newWorld(t, nil)
	var replies []scripted.Reply
	var gates []chan struct{}
	var said, ran []string
	for i := range 6 {
		gates, said, ran = append(gates, make(chan struct{})), append(said, fmt.Sprintf("This is step %d of six.", i)), append(ran, fmt.Sprint("echo ", i))
		replies = append(replies, scripted.Reply{Text: said[i], Hold: gates[i], Calls: []scripted.Call{scripted.Shell(ran[i])}})
	}
	w.on("Count.", scripted.Steps(append(replies, scripted.Say("The end."))...))
	w.on("Meanwhile.", say("Here."))
	page := w.browse()
	id := w.start("-p", "codex", "Count.")
	page.open(id)
	page.Sees(having(answers, said[0]))

	page.line.drop()
	page.Sees(having("[role=alert]", "connection is lost"))
	page.submit("Queue", "A draft.")
	page.Sees(having(".composer .problem", "cannot be reached"))
	close(gates[0])
	close(gates[1])
	other := w.start("-p", "spawn", "Meanwhile.")
	w.until("the third step", func() bool { return strings.Contains(w.run("logs", id), ran[1]) })
	page.Shows(answers, said[0])
	page.line.mend(w.ctx)
	page.Sees(having(answers, said[2]), "#row-"+other)
	page.Lacks(having("[role=alert]", "connection is lost"))
	page.Shows(answers, said[:3]...)

	// The child goes on while the page loads.
	close(gates[2])
	close(gates[3])
	page.Do("", "reload")
	close(gates[4])
	close(gates[5])
	page.Sees(having(".marker", "settled"))
	page.Shows(answers, append(said, "The end.")...)
	page.Shows(".entry-tool_call .title", ran...)
	page.Shows(messages, "Count.")
	page.Sees("#row-"+id, "#row-"+other)
	equal(w, "rows", len(page.Texts(rowLabels)), 2)
	equal(w, "the draft", page.Read(messageBox, "inputValue"), "A draft.")

	// The message arrives and its answer is lost, so the person reloads and tries again.
	w.on("A draft.", say("Noted."))
	page.Do("", "evaluate", `{ const real = fetch; fetch = (path, how) => real(path, how).then((answer) => how.body ? Promise.reject() : answer) } 0`)
	page.Push("Queue")
	page.Sees(having(".composer .problem", "cannot be reached"))
	page.Do("", "reload")
	page.Push("Queue")
	page.Lacks(".composer [aria-busy]")
	w.run("wait", id)
	equal(w, "copies of the draft", strings.Count(w.run("logs", id), "A draft."), 1)
}

func TestPageAnswersApprovals(t *testing.T) {
	escalate := scripted.Named("exec_command", map[string]string{"cmd": "echo done > allowed", "sandbox_permissions": "require_escalated", "justification": "To leave a mark."})
	patch := scripted.Shell("apply_patch <<'PATCH'\n*** Begin Patch\n*** Add File: refused\n+<b> refused\u202e\n*** Delete File: README.md\n*** End Patch\nPATCH")
	w := newWorld(t, cues{"Mark.": relay(escalate, patch)})
	page := w.browse()
	w.start("-p", "codex", "--approvals", "ask", "Mark.")
	page.Click(role("link", "1 needs approval"))
	page.Sees(having(".question", "> allowed"), having(".question", "To leave a mark."), having(".question code", w.Workspace))
	page.Push("Approve")
	page.Sees(having(".question .added", "<b> refused"), having(".question .added", "{202e}"), having(".question .note", "Delete "+w.Path("README.md")))
	w.contains(w.run("approvals"), "Delete "+w.Path("README.md")+"\n    -# Scratch project")
	// The second half of a double click on the first request approves nothing.
	page.Do(role("button", "Approve"), "evaluate", `document.querySelector(".question .primary").dispatchEvent(new MouseEvent("click", {detail: 2}))`)
	page.Click(having(".question", "> refused") + " >> " + role("button", "Deny"))
	page.Sees(having(".result", "completed"))
	page.Lacks(".question")
	page.Shows(".entry-question strong", "Approved", "Denied")
	equal(w, "the files", output(w.Path("allowed")).String()+output(w.Path("refused")).String(), "done\n")
}

func TestPageSetsLimitsAndShowsRefusals(t *testing.T) {
	tier.All(t)
	const config = "# My own notes.\nmaxDepth: 2 # Deep enough.\nproviders:\n  codex-acp: {capabilities: {images: false}}\n"
	w := newWorld(t, cues{"Hello.": say("Hi."), "Hang.": scripted.Steps(scripted.Hang("Hanging.")), "Again.": say("Hi again.")})
	w.configure(config)
	file := output(filepath.Join(w.GatewayHome, "config.yaml"))
	w.must(w.WriteFile("sub/file", ""))
	settled := w.start("-p", "spawn", "--cwd", w.Path("sub"), "Hello.")
	w.run("wait", settled)
	blind := w.start("-p", "codex-acp", "Hang.")
	page := w.browse()
	set := func(key, button, value, wantState string) {
		t.Helper()
		form := role("form", "Set "+key) + " >> "
		page.Click(role("link", "Settings"))
		page.Do(form+"input", "fill", value)
		page.Click(form + role("button", button))
		page.Sees(form + having("*", wantState))
		page.Click(role("link", "Children"))
		page.Lacks(".settings")
	}
	refused := func(code seam.Code) {
		t.Helper()
		page.submit("Queue", "Again.")
		page.Sees(having(".composer .problem", string(code)))
		equal(w, "the draft", page.Read(messageBox, "inputValue"), "Again.")
	}

	set("maxDepth", "Save", "-1", "0 or more")
	set("maxDepth", "Save", "0", "Saved.")
	equal(w, "the file", file.String(), strings.Replace(config, "2", "0", 1))
	tooDeep := w.spawn("run", "-p", "spawn", "Hello.")
	tooDeep.exits(exitRefused)
	w.contains(tooDeep.stderr.String(), string(seam.CodeDepthExceeded))
	set("maxDepth", "Restore default", "0", "Saved. This is the default.")
	equal(w, "the file", file.String(), strings.Replace(config, "maxDepth: 2 ", "", 1))

	set("maxActiveSubagents", "Save", "1", "Saved.")
	page.open(settled)
	refused(seam.CodeActivationLimit)
	set("maxActiveSubagents", "Restore default", "1", "Saved. This is the default.")

	page.open(settled)
	w.must(os.Rename(w.Path("sub"), w.Path("moved")))
	refused(seam.CodeNotResumable)
	w.must(os.Rename(w.Path("moved"), w.Path("sub")))
	page.Push("Queue")
	page.Sees(having(answers, "Hi again."))
	page.Shows(messages, "Hello.", "Again.")

	page.open(blind)
	page.Sees(role("button", "Attach") + "[disabled]")
	path, _ := w.picture()
	page.Do(filePick, "setInputFiles", path) // As a paste or a drop would.
	page.Sees(having(".composer .problem", "codex-acp takes no images"))
	page.Lacks(".composer img")

	page.Click(role("link", "Settings"))
	page.Sees(role("columnheader", "codex-acp"))
	column := slices.Index(page.Texts(".capabilities th[scope=col]"), "codex")
	for capability, want := range map[string]string{"steer": "yes", "maxOutputTokens": "no"} {
		cell := fmt.Sprintf("tr:has(th:text-is(%q)) [role=img] >> nth=%d", capability, column)
		equal(w, "Codex's "+capability, page.Read(cell, "getAttribute", "aria-label"), want)
	}
}

func TestPageStopsAndArchivesATree(t *testing.T) {
	delegate := func(label, prompt string) scripted.Reply {
		return scripted.Do(scripted.Named("subagent_spawn", map[string]any{"description": label, "prompt": prompt, "run_in_background": true}))
	}
	hang := scripted.Hang("Hanging.")
	w := newWorld(t, cues{
		"Lead.":   scripted.Steps(delegate("Middle", "Manage."), delegate("Sibling", "Toil."), hang),
		"Manage.": scripted.Steps(delegate("Leaf", "Toil."), hang),
		"Toil.":   scripted.Steps(hang),
	})
	top := w.start("-p", "spawn", "--label", "Top", "--max-depth", "3", "Lead.")
	page := w.browse()
	page.Sees(having(".totals", "4 live"))
	page.Shows(rowLabels, "Top", "Middle", "Leaf", "Sibling")

	// The keyboard alone folds the tree, finds a child and opens it.
	page.Press("/", "ArrowDown", "ArrowLeft")
	page.Shows(rowLabels, "Top")
	page.Press("ArrowRight", "ArrowDown", "Enter")
	page.Sees(role("heading", "Middle"))

	page.Push("Stop")
	page.Sees("dialog")
	page.Shows("dialog .title", "Middle", "Leaf")
	page.Push("Stop them")
	page.Sees(having(".totals", "2 live"))

	page.open(top)
	page.Push("Archive")
	page.Push("Cancel")
	page.Lacks(".controls [aria-busy]")
	page.Push("Archive")
	page.Sees("dialog")
	page.Shows("dialog .title", "Top", "Sibling")
	page.Push("Stop and archive")
	page.Sees(role("heading", "Everything is archived"))
	equal(w, "listed children", len(w.children()), 0)

	page.Click(role("radio", "Archived"))
	page.Shows(rowLabels, "Top", "Middle", "Leaf", "Sibling")
	page.Push("Unarchive")
	page.Sees(role("heading", "No archived children"))
	var states []string
	for _, child := range w.children() {
		states = append(states, string(child.State))
	}
	equal(w, "the tree", strings.Join(states, " "), "settled settled settled settled")
}

func TestPageShowsAgentsMarkupAsText(t *testing.T) {
	const markup = `<img src=x onerror="document.title='run'"><b id="made">bold</b>`
	w := newWorld(t, nil)
	w.on("Write.", func(r *scripted.Request) scripted.Reply {
		if r.Step() > 0 {
			return scripted.Say(strings.Join([]string{
				markup, "<script>document.title='run'</script>", "# " + markup, "- " + markup, "| " + markup + " |\n|---|", "```\n" + markup + "\n```",
				"[one](javascript:alert(1)) [two](JaVaScRiPt:alert(1)) [three](data:text/html,x) [four](//foreign.example) [five](api/settings)",
				"![pixel](https://foreign.example/pixel.png) [manual](https://foreign.example/manual)",
			}, "\n\n"))
		}
		copies, _ := filepath.Glob(filepath.Join(w.GatewayHome, "worktrees", "*", "files", "project"))
		return scripted.Do(scripted.WriteFile(filepath.Join(strings.Join(copies, ""), "<b id=made>.html"), markup+"\n"))
	})
	id := w.start("-p", "codex", "--worktree", "--permission", "workspace-write", "--label", markup, "Write. "+markup)
	page := w.browse()
	page.open(id)
	page.Sees(having(".result", "completed"))
	for _, place := range []string{rowLabels, ".lane-name", "h1", messages, answers + " p", answers + " h3", answers + " li", answers + " th", answers + " pre", ".entry .diff .added"} {
		page.Sees(having(place, markup))
	}
	page.Shows(".entry-tool_call .title", "<b id=made>.html")
	page.Shows(answers+" a", "Image: pixel", "manual")
	page.Shows(answers+" .reference", "one", "two", "three", "four", "five")

	equal(w, "the length of a text of very many parts", page.script(`import("./markdown.js").then(async ({Markdown}, m = new Markdown(), text = "*a* ".repeat(24000)) =>
		(await m.learn([text]), m.draw(text).querySelectorAll("em").length))`), "24000")

	// No character of a file starts a header, or hides what follows it.
	copies, _ := filepath.Glob(filepath.Join(w.GatewayHome, "worktrees", "*", "files", "project"))
	w.must(os.WriteFile(filepath.Join(copies[0], "odd.txt"), []byte("one\rdiff --git two\u202e\r\n"), 0o600))
	page.Click(role("link", "Changes"))
	page.Sees(".files .diff")
	page.Sees(having(".files", "odd.txt"))
	page.Shows(".files .title", "<b id=made>.html", "odd.txt")
	page.Shows(".files .added", "+"+markup, `+one\u{d}diff --git two\u{202e}`)
	page.Shows("#made, main img, main script")
	equal(w, "the title", page.Read("", "title"), "dsh-gateway")
}

func TestUICommand(t *testing.T) {
	release := make(chan struct{})
	w := newWorld(t, cues{"Go on.": sayAfter(release, "Went on.")})
	opened := output(filepath.Join(w.Dir, "opened"))
	opener := func(script string) {
		for _, name := range []string{"xdg-open", "open"} {
			w.must(os.WriteFile(filepath.Join(w.Bin, name), []byte("#!/bin/sh\n"+script+"\n"), 0o700))
		}
	}
	end := func(ui *process) string {
		w.must(ui.Process.Signal(syscall.SIGINT))
		return ui.exits(0)
	}
	// The link is in a file, since any user can read a command line.
	opener(`cat "$1" >> ` + string(opened))
	id := w.start("-p", "spawn", "Go on.")

	silent := w.spawn("ui", "--no-open")
	link, host := silent.link()
	_, port, _ := strings.Cut(host, ":")
	second := w.spawn("ui", "--port", port)
	second.exits(exitUsage)
	w.contains(second.stderr.String(), "choose another --port")
	equal(w, "standard output", end(silent), link+"\n")
	equal(w, "what was opened", opened.String(), "")

	opening := w.spawn("ui", "--json")
	w.until("the browser", func() bool { return opened.String() != "" })
	w.contains(opened.String(), "url="+decode[struct{ URL string }](w, end(opening)).URL)
	litter, _ := filepath.Glob(filepath.Join(w.Dir, "tmp", "*", "open.html"))
	equal(w, "files left with the link", len(litter), 0)

	opener("exit 3")
	failing := w.spawn("ui")
	failing.prints("Open the link yourself.")
	end(failing)

	close(release)
	w.contains(w.run("wait", id), "Went on.")
}
