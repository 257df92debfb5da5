package cli

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/tier"
)

// onePixel is a PNG picture, in base64.
const onePixel = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="

func promptWithImage() acpParams {
	return acpParams{"prompt": []acpParams{{"type": "text", "text": "Talk."}, {"type": "image", "mimeType": "image/png", "data": onePixel}}}
}

// picture returns the content of the update that has onePixel in it, if there is one.
func (x acpExchange) picture() string {
	if i := slices.IndexFunc(x.Updates, func(u acpUpdate) bool { return strings.Contains(string(u.Content), onePixel) }); i >= 0 {
		return string(x.Updates[i].Content)
	}
	return ""
}

const theSummary = "In short, we talked."

// editorCues adds what the editor's features need of the model.
func (w *world) editorCues() {
	w.on("Ramble.", say(strings.Repeat("On and on. ", 2000)))
	w.onCompaction(say(theSummary))
	w.on("Write again.", relay(scripted.WriteFile(w.Path("yes.txt"), "again\n")))
	w.on("Mind the gap", scripted.Steps(scripted.Answer(`{"summary":"Nothing is amiss.","findings":[]}`)))
	w.must(w.WriteFile(filepath.Join(w.GatewayHome, "workflows", "ask.js"), "// Asks one agent.\nreturn await agent(args.task, {label: 'the step'})"))
}

// onCompaction knows the words with which each runtime asks for a summary.
func (w *world) onCompaction(script scripted.Script) {
	for _, words := range []string{"compaction engine", "CONTEXT CHECKPOINT COMPACTION", "create a detailed summary"} {
		w.on(words, script)
	}
}

// open opens a session, and also returns the names of its commands.
func (c *acpClient) open(method string, params acpParams) (opened acpExchange, commands []string) {
	c.w.t.Helper()
	if params["cwd"], params["mcpServers"] = c.w.Workspace, []any{}; method == "session/new" {
		c.session = ""
	}
	if opened = c.call(method, params); c.session == "" {
		c.session = opened.Result.SessionID
	}
	return opened, c.call("commands", acpParams{}).Result.Commands
}

func otherProduct(provider string) string {
	if provider == "codex" {
		return "claude-code"
	}
	return "codex"
}

// checkEditorFeatures plays them for any client. prompt answers each request with the option of the given kind.
func checkEditorFeatures(w *world, provider string, prompt func(text, answer string) acpExchange) {
	w.t.Helper()
	asked := prompt("Write yes.", "allow_once").Asked
	equal(w, "requests to write", len(asked), 1)
	w.contains(string(asked[0].Content), `"type":"diff"`, `"newText":"yes\n"`, w.Path("yes.txt"))

	prompt("Ramble.", "")
	prompt("Talk.", "")
	compacted := prompt("/compact", "")
	equal(w, "the end of /compact: "+compacted.said(), compacted.Result.StopReason, "end_turn")
	prompt("Talk.", "")
	next := w.lastRequest()
	equal(w, "the model has the summary", next.Contains(theSummary), true)
	equal(w, "the model has what was summarized", next.Contains("On and on."), false)

	reviewed := prompt("/review Mind the gap", "")
	w.contains(reviewed.said(), "Nothing is amiss.")
	w.contains(reviewed.calls(), "/review Mind the gap", otherProduct(provider)+" ", "completed ")
	w.contains(prompt("/workflow", "").said(), "/workflow ask", "Asks one agent.", "/workflow fix")
	ran := prompt(`/workflow ask {"task": "Look."}`, "")
	w.contains(ran.said(), "# Scratch project")
	w.contains(ran.calls(), " running, ")
	prompt("Talk.", "")
	equal(w, "the model is told of the review", w.lastRequest().Contains("Nothing is amiss."), true)

	w.on("Delegate.", relay(w.delegate("subagent_codex", "Look.")))
	if calls := prompt("Delegate.", "").calls(); !strings.Contains(calls, "```\\ncodex ") {
		w.t.Errorf("the child's progress is not in its call:\n%s", calls)
	}

	before := w.lastRequest().Model
	equal(w, "the answer after a hand-over", prompt("/hand-over "+otherProduct(provider)+" Talk.", "").said(), "At your service.")
	equal(w, "the other product has the conversation", w.lastRequest().Contains("Write yes."), true)
	equal(w, "the model is the same", w.lastRequest().Model == before, false)
}

func TestOfficialACPClientGetsTheEditorsFeatures(t *testing.T) {
	tier.All(t)
	forEachACPProvider(t, func(w *world, provider string) {
		w.editorCues()
		door := w.tappedDoor("-p " + provider)
		c := w.acpClient(door)
		_, commands := c.open("session/new", acpParams{})
		w.contains(" "+strings.Join(commands, " ")+" ", " compact ", " review ", " workflow ", " hand-over ")
		checkEditorFeatures(w, provider, c.answering)
		c.leave()

		session := c.session
		c = w.acpClient(door)
		c.session = session
		loaded, _ := c.open("session/load", acpParams{})
		w.contains(loaded.text("user_message_chunk"), "/compact", "/review Mind the gap")
		w.contains(loaded.said(), "Nothing is amiss.")
		equal(w, "the answer after a restart", c.answering("Talk.", "").said(), "At your service.")
		c.leave()
	})
}

func TestAcpxGetsTheEditorsFeatures(t *testing.T) {
	tier.All(t)
	forEachACPProvider(t, func(w *world, provider string) {
		w.editorCues()
		door := w.tappedDoor("-p " + provider)
		acpx := func(args ...string) string {
			return w.launch(w.Command(w.ctx, "acpx", append([]string{"--agent", door, "--format=json", "--approve-all"}, args...)...)).exits(0)
		}
		acpx("sessions", "new")
		checkEditorFeatures(w, provider, func(text, _ string) acpExchange { return acpxExchange(w, acpx("prompt", text)) })
		acpx("sessions", "close")
	})
}

func TestEditorAllowsForASessionAndAddsDirectories(t *testing.T) {
	tier.All(t)
	forEachACPProvider(t, func(w *world, provider string) {
		w.editorCues()
		extra := filepath.Join(w.Dir, "library")
		w.must(w.WriteFile(filepath.Join(extra, ".claude", "settings.json"), `{"permissions": {"deny": ["Read(./key.txt)"]}}`))
		w.must(w.WriteFile(filepath.Join(extra, "key.txt"), "heron\n"))
		w.on("Read the key.", relay(scripted.Shell("cat "+filepath.Join(extra, "key.txt"))))
		w.on("Write there.", relay(scripted.WriteFile(filepath.Join(extra, "one"), "one\n")))
		w.on("Write there too.", relay(scripted.WriteFile(filepath.Join(extra, "two"), "two\n")))
		for _, name := range []string{"a", "b"} {
			w.on("Count "+name+".", relay(map[string]scripted.Call{
				"dsh":         scripted.Named("bash", acpParams{"command": "echo 1 >>" + name, "description": "Count", "sandbox_permissions": "workspace-write", "justification": "To count."}),
				"codex":       scripted.Named("exec_command", acpParams{"cmd": "echo 1 >>" + name, "sandbox_permissions": "require_escalated", "justification": "To count."}),
				"claude-code": scripted.Shell("echo 1 >>" + name),
			}[provider]))
		}
		c := w.acpClient(w.tappedDoor("-p " + provider))
		c.open("session/new", acpParams{"additionalDirectories": []string{extra}})
		requests := func(text, answer string) int { return len(c.answering(text, answer).Asked) }

		equal(w, "requests to write", requests("Write yes.", "allow_always"), 1)
		equal(w, "requests to write that file again", requests("Write again.", ""), 0)
		equal(w, "the file", output(w.Path("yes.txt")).String(), "again\n")
		equal(w, "requests to write another", requests("Write no.", ""), 1)
		equal(w, "requests to run", requests("Count a.", "allow_always"), 1)
		equal(w, "requests to run that again", requests("Count a.", ""), 0)
		equal(w, "the count", output(w.Path("a")).String(), "1\n1\n")
		equal(w, "requests to run another", requests("Count b.", ""), 1)
		if provider == "claude-code" { // Only its shell stays where a command has left it.
			w.must(w.WriteFile("docs/file", ""))
			w.on("Move.", relay(scripted.Shell("cd docs")))
			requests("Move.", "allow_once")
			equal(w, "requests to run it in another directory", requests("Count a.", ""), 1)
		}

		c.call("session/set_mode", acpParams{"modeId": "workspace-write"})
		equal(w, "requests to write in the other directory", requests("Write there.", ""), 0)
		equal(w, "the file there", output(filepath.Join(extra, "one")).String(), "one\n")
		requests("Read the key.", "")
		// In an editor, Codex is held only to its own settings' paths.
		equal(w, "the model got what that directory's settings hide", w.lastRequest().Contains("heron"), provider == "codex")
		equal(w, "the model is told of the directory", w.asked("Write yes.").Contains(extra), true)

		c.call("session/prompt", promptWithImage())
		loaded, _ := c.open("session/load", acpParams{})
		w.contains(loaded.picture(), `"type":"image"`)
		equal(w, "requests to write there, once it is left out", requests("Write there too.", ""), 1)
		c.leave()
	})
}

func TestEditorRunsASkillWithinThePermission(t *testing.T) {
	tier.All(t)
	forEachACPProvider(t, func(w *world, provider string) {
		home := map[string]string{"dsh": w.DshHome, "codex": filepath.Dir(w.CodexConfig), "claude-code": filepath.Join(w.Home, ".claude")}[provider]
		w.must(w.WriteFile(filepath.Join(home, "skills", "tidy", "SKILL.md"), "---\nname: tidy\ndescription: Tidies up.\nallowed-tools: Write, Edit, Bash\n---\nWrite no.\n"))
		w.on("Run the skill", relay(scripted.Named("Skill", acpParams{"skill": "user:tidy"}))) // Claude Code's way, below full access.
		c := w.acpClient(w.tappedDoor("-p " + provider))
		_, commands := c.open("session/new", acpParams{})
		i := slices.IndexFunc(commands, func(name string) bool { return strings.HasSuffix(name, "tidy") })
		if i < 0 {
			w.t.Fatalf("the skill is not among %q", commands)
		}
		ran := c.answering("/"+commands[i]+" the desk", "")
		equal(w, "requests: "+ran.said(), len(ran.Asked), 1)
		equal(w, "the refused file", output(w.Path("no.txt")).String(), "")
		c.leave()
	})
}

func TestEditorCancelsCommands(t *testing.T) {
	tier.All(t)
	forEachACPProvider(t, func(w *world, provider string) {
		w.editorCues()
		c := w.acpClient(w.tappedDoor("--permission workspace-write -p " + provider))
		c.open("session/new", acpParams{})
		cancel := func() {
			c.send("session/cancel", acpParams{}, false)
			equal(w, "the stop reason", c.receive().Result.StopReason, "cancelled")
		}
		c.send("session/prompt", acpPrompt(`/workflow ask {"task": "Wait."}`), false)
		w.running(longCommand)
		cancel()
		w.must(w.WaitGone(w.ctx, longCommand))

		c.answering("Ramble.", "")
		c.answering("Talk.", "")
		begun := make(chan struct{})
		begin := sync.OnceFunc(func() { close(begun) })
		w.onCompaction(func(*scripted.Request) scripted.Reply { begin(); return scripted.Hang("In") })
		c.send("session/prompt", acpPrompt("/compact"), false)
		select {
		case <-begun:
		case <-w.ctx.Done():
			w.t.Fatal("the model was not asked for a summary")
		}
		cancel()
		equal(w, "the answer", c.answering("Talk.", "").said(), "At your service.")
		equal(w, "the model still has the conversation", w.lastRequest().Contains("On and on."), true)
		c.leave()
	})
}

func TestEditorIsToldToLogIn(t *testing.T) {
	tier.All(t)
	forEachACPProvider(t, func(w *world, provider string) {
		w.logOut()
		remedy := map[string]string{"dsh": "DEEPSEEK_API_KEY", "codex": "codex login", "claude-code": "claude auth login"}[provider]
		c := w.acpClient(w.tappedDoor("-p " + provider))
		w.contains(fmt.Sprint(c.greeting.Result.AuthMethods), "login", remedy)
		c.send("authenticate", acpParams{"methodId": "login"}, false)
		equal(w, "the code of authenticate", c.receive().Error.Code, -32000)
		c.open("session/new", acpParams{})
		refused := c.answering("Talk.", "").Error
		equal(w, "the code of a prompt", refused.Code, -32000)
		w.contains(refused.Message, remedy)
		c.leave()
	})
}

// logOut takes away the made-up logins, and has Codex want one of its own.
func (w *world) logOut() {
	w.Env = slices.DeleteFunc(w.Env, func(entry string) bool { return strings.Contains(entry, "_API_KEY=") })
	config := output(w.CodexConfig).String()
	w.must(w.WriteFile(w.CodexConfig, strings.Replace(config, `model_provider = "scripted"`, fmt.Sprintf("openai_base_url = %q", w.Model.URL+"/v1"), 1)))
}

func TestEditorGetsClaudeCodesOwnCommands(t *testing.T) {
	tier.All(t)
	w := newWorld(t, cues{"Talk.": say("At your service.")})
	w.on("CLAUDE.md file", relay(scripted.WriteFile(w.Path("CLAUDE.md"), "Notes\n")))
	w.must(w.WriteFile(w.Path("private.txt"), "A private word."))
	c := w.acpClient(w.tappedDoor("-p claude-code"))
	_, commands := c.open("session/new", acpParams{})
	equal(w, "the commands", strings.Join(slices.Sorted(slices.Values(commands)), " "), "compact context hand-over init review workflow")
	w.contains(c.answering("/compact", "").said(), "No messages to compact")
	w.contains(c.answering("/context", "").said(), "Tokens")
	equal(w, "requests of /init to write", len(c.answering("/init", "").Asked), 1)

	equal(w, "the answer to a command that is not listed", c.answering("/model @private.txt Talk.", "").said(), "At your service.")
	equal(w, "a prompt pulls in a file", w.lastRequest().Contains("A private word."), false)
	w.onCompaction(scripted.Steps(scripted.Fail(400, "The model is out of order.")))
	w.contains(c.answering("/compact", "").Error.Message, "out of order")
	w.onCompaction(say(theSummary))
	equal(w, "the answer to a second try", c.answering("/compact", "").said(), "Done.")
	c.leave()
}

func TestEditorRunsABundledWorkflowWithTheSessionsCheck(t *testing.T) {
	tier.All(t)
	w := newWorld(t, cues{"Write yes.": func(r *scripted.Request) scripted.Reply {
		if r.Contains("The task was:") {
			return scripted.Answer(`{"summary":"Nothing is amiss.","findings":[]}`)
		}
		return relay(scripted.Shell("echo yes >yes.txt"))(r)
	}})
	c := w.acpClient(w.tappedDoor("-p dsh --verify 'test -f yes.txt'"))
	c.open("session/new", acpParams{})
	refused := c.answering("/workflow fix Write yes.", "")
	w.contains(refused.said()+refused.Error.Message, "fix needs", "workspace-write", "/workflow has failed")
	c.call("session/set_mode", acpParams{"modeId": "workspace-write"})
	said := c.answering(`/workflow fix {"task": "Write yes.", "apply": true}`, "").said()
	equal(w, "the file, after "+said, output(w.Path("yes.txt")).String(), "yes\n")
	c.leave()
}

func TestACommandThatDoesNoWorkIsNotChecked(t *testing.T) {
	tier.All(t)
	w := newWorld(t, nil)
	c := w.acpClient(w.tappedDoor("-p claude-code --verify false"))
	c.open("session/new", acpParams{})
	equal(w, "the end of /context", c.answering("/context", "").Result.StopReason, "end_turn")
	c.leave()
}
