package acp_test

import (
	"context"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/core/inner"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/preview"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

func (s puppetSession) Commands(context.Context) ([]seam.SlashCommand, error) {
	return []seam.SlashCommand{{Name: "compact", Description: "Compacts"}, {Name: "shout", Description: "Is shadowed"}}, nil
}

func (s puppetSession) RunCommand(ctx context.Context, message seam.Message, emit func(seam.Event)) (seam.Outcome, error) {
	message.Text = "command " + message.Text
	return s.Turn(ctx, message, emit)
}

// shout is a command of the gateway's. Told to "hang", it waits for a cancel.
func shout(*seam.Caller, seam.Reach) []inner.ChatCommand {
	return []inner.ChatCommand{{
		SlashCommand: seam.SlashCommand{Name: "shout", Description: "Shouts", Hint: "words"},
		Run: func(ctx context.Context, _ seam.Request, input string, progress func(string)) seam.ToolResult {
			if progress("breathing in"); input == "hang" {
				<-ctx.Done()
			}
			return seam.ToolResult{Text: strings.ToUpper(input)}
		},
	}}
}

func (e *editor) says(session, text string, wants ...string) string {
	e.t.Helper()
	said := e.answerTo(saying(session, text))
	for _, want := range wants {
		if !strings.Contains(said, want) {
			e.t.Errorf("%q is not in the answer to %q: %s", want, text, said)
		}
	}
	return said
}

func TestServeListsCommandsAndRunsOnlyThose(t *testing.T) {
	e := newEditor(t, newPuppet(parrot))
	session := e.session()
	e.expect(<-e.commands, `{"sessionId":%q,"update":{"availableCommands":[
		{"name":"shout","description":"Shouts","input":{"hint":"words"}},{"name":"compact","input":null},{"name":"hand-over"}]}}`, session)
	e.expect(e.says(session, "/etc/hosts is a file"), `"/etc/hosts is a file"`)
	e.expect(e.says(session, " /compact"), `" /compact"`)
	e.refused("session/prompt", saying(session, "/compact now"), -32602, "takes no input")

	_, updates := e.call("session/prompt", saying(session, "/shout\nover here"))
	e.expect(ofKind(updates, "tool_call", "tool_call_update"), `[{"status":"in_progress"},{"content":[{"content":{"text":%q}}]},{"status":"completed"}]`, "```\nbreathing in\n```")
	e.expect(spoken(updates), `"OVER HERE"`)
	e.expect(e.says(session, "/compact"), `"command /compact"`) // The news waits for a prompt.
	e.says(session, "And now?", "The user ran", "OVER HERE", "And now?")
	e.expect(e.says(session, "Again."), `"Again."`)

	id := e.ask("session/prompt", saying(session, "/shout hang"))
	e.expect(e.next(), `{"params":{"update":{"sessionUpdate":"tool_call"}}}`)
	e.cancel(session)
	e.expect(spoken(e.cancelled(id)), `""`)
}

func TestServeHandsASessionOverAcrossARestart(t *testing.T) {
	e := newEditor(t, newPuppet(parrot))
	session := e.session()
	e.says(session, "The word is plum.")
	e.refused("session/prompt", saying(session, "/hand-over"), -32602, "understudy")
	e.refused("session/prompt", saying(session, "/hand-over nobody"), -32603, "nobody")
	e.expect(e.says(session, "Still here."), `"Still here."`)

	e.says(session, "/hand-over understudy", "now with understudy")
	e.restart()
	e.result("session/load", e.opening(session))
	e.refused("session/prompt", saying(session, "/compact"), -32602, "send one before")
	e.says(session, "Which word?", "The word is plum.", "Which word?")
	e.expect(e.says(session, "Once is enough."), `"Once is enough."`)
	e.says(session, "/hand-over puppet Back again.", "Once is enough.", "Back again.")
}

func TestServeAllowsForASessionWhatHasTheSameScope(t *testing.T) {
	e := newEditor(t, newPuppet(func(s scene) seam.Outcome {
		return s.say(strconv.FormatBool(s.spec.Approve(s.ctx, seam.Approval{Action: "make", Scope: strings.TrimPrefix(s.message.Text, "none")})))
	}))
	session := e.session()
	asks := func(scope, answer string, options int, allowed bool) {
		t.Helper()
		e.ask("session/prompt", saying(session, scope))
		request, _ := e.await()
		if offered, _ := at(request, "params.options").([]any); len(offered) != options {
			t.Fatalf("%s: want a request with %d options, got %v", scope, options, request)
		}
		e.send(tree{"id": request["id"], "result": tree{"outcome": tree{"outcome": "selected", "optionId": answer}}})
		_, updates := e.await()
		e.expect(spoken(updates), `"%t"`, allowed)
	}
	asks("none", "allow-session", 2, false)
	asks("a", "allow", 3, true)
	asks("a", "allow-session", 3, true)
	e.says(session, "a", "true")
	asks("b", "reject", 3, false)
	asks("none", "reject", 2, false)
	e.result("session/set_mode", tree{"sessionId": session, "modeId": "workspace-write"})
	asks("a", "allow-session", 3, true)
	session = e.session()
	asks("a", "reject", 3, false)
}

func TestServeShowsTheDiffOfAnEditBeforeTheDecision(t *testing.T) {
	e := newEditor(t, newPuppet(func(s scene) seam.Outcome {
		old, fresh := filepath.Join(s.spec.Workspace, "old one"), filepath.Join(s.spec.Workspace, "new")
		s.spec.Approve(s.ctx, seam.Approval{Diff: preview.Write(old, "b\n") + preview.Write(fresh, "c\n") + preview.Replace("/x", "d", "e", false) +
			preview.Replace("/x", "d", "e", true) + preview.Delete("/y", "f\n")})
		return seam.Outcome{StopReason: seam.Aborted}
	}))
	if err := os.WriteFile(filepath.Join(e.cwd, "old one"), []byte("a\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	e.ask("session/prompt", saying(e.session(), "go"))
	request, _ := e.await()
	e.expect(at(request, "params.toolCall.content"), `[
		{"type":"diff","path":%q,"oldText":"a\n","newText":"b\n"},{"type":"diff","oldText":null,"newText":"c\n"},{"path":"/x","oldText":"d\n","newText":"e\n"},
		{"content":{"text":%q}},{"content":{"text":%q}},{"path":"/y","oldText":"f\n","newText":""}]`,
		filepath.Join(e.cwd, "old one"), "```\nEdit /x, at every match\n-d\n+e\n```", "```\nDelete /y\n```")
}

func TestServePutsProgressInTheCallThatItNames(t *testing.T) {
	e := newEditor(t, newPuppet(func(s scene) seam.Outcome {
		s.emit(seam.Event{Type: seam.EventToolCall, ID: "a", Tool: &seam.ToolCall{}})
		s.emit(seam.Event{Type: seam.EventToolCall, ID: "b", Tool: &seam.ToolCall{}})
		s.emit(seam.Event{Type: seam.EventProgress, ID: "b", Text: "half"})
		return s.say("done")
	}))
	_, updates := e.call("session/prompt", saying(e.session(), "go"))
	e.expect(updates[2], `{"toolCallId":%q,"content":[{"content":{"text":%q}}]}`, at(updates, "1.toolCallId"), "```\nhalf\n```")
}

func TestServeAsksForALogin(t *testing.T) {
	p := newPuppet(func(scene) seam.Outcome {
		return seam.Outcome{StopReason: seam.Errored, Failure: seam.FailureAuth, Diagnostic: "No key."}
	})
	p.Login = "Pull a string."
	e := newEditor(t, p)
	method := at(e.result("initialize", tree{"protocolVersion": 1}), "authMethods.0")
	if description, _ := at(method, "description").(string); !strings.HasPrefix(description, p.Login) {
		t.Errorf("the method is %v", method)
	}
	e.refused("session/prompt", saying(e.session(), "go"), -32000, "No key.")
	e.refused("authenticate", tree{"methodId": "other"}, -32602, "login")
	e.result("authenticate", tree{"methodId": at(method, "id")})
}
