package acp_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/seam"
)

func TestServeRunsSessionsSideBySideAndNamesEach(t *testing.T) {
	e := newEditor(t, newPuppet(parrot))
	first, second, third := e.session(), e.session(), e.session()
	one, two := e.hang(first), e.hang(second)
	e.expect(e.answerTo(saying(third, "meanwhile")), `"meanwhile"`)
	e.cancel(second)
	e.cancelled(two)
	e.silent()
	e.cancel(first)
	e.cancelled(one)
}

func TestServeLoadReplaysHistoryBeforeItsAnswer(t *testing.T) {
	e := newEditor(t, newPuppet(func(s scene) seam.Outcome {
		if s.message.Text == "fail" {
			return seam.Outcome{StopReason: seam.Errored, Failure: seam.FailureModel, Diagnostic: "It broke."}
		}
		return parrot(s)
	}))
	session := e.session()
	e.answerTo(saying(session, "one"))
	e.refused("session/prompt", saying(session, "fail"), -32603, "It broke.")
	e.hang(session)
	e.restart()
	e.result("initialize", tree{"protocolVersion": 1, "clientCapabilities": tree{"session": tree{"notices": tree{}}}})
	answer, updates := e.call("session/load", e.opening(session))
	e.expect(answer, `{"result":{"modes":{"currentModeId":"read-only"}}}`)
	e.expect(updates, `[
		{"sessionUpdate":"user_message_chunk","content":{"text":"one"}},
		{"sessionUpdate":"agent_message_chunk","content":{"text":"one"}},
		{"sessionUpdate":"user_message_chunk","content":{"text":"fail"}},
		{"sessionUpdate":"notice","severity":"error"},
		{"sessionUpdate":"user_message_chunk","content":{"text":"hang"}},
		{"sessionUpdate":"tool_call","title":"sleep"},
		{"sessionUpdate":"agent_message_chunk","content":{"text":"last words"}},
		{"sessionUpdate":"tool_call_update","status":"failed"}]`)
	e.silent()
	e.expect(e.answerTo(saying(session, "two")), `"two"`)
}

func TestServeResumeReplaysNothingAndKeepsCountingCost(t *testing.T) {
	e := newEditor(t, newPuppet(busyTurn))
	session := e.session()
	e.answerTo(saying(session, "one"))
	e.restart()
	answer, updates := e.call("session/resume", tree{"sessionId": session, "cwd": e.cwd})
	e.expect(answer, `{"result":{}}`)
	e.expect(updates, `[]`)
	_, updates = e.call("session/prompt", saying(session, "two"))
	e.expect(ofKind(updates, "usage_update"), `[{"cost":{"amount":0.5}}]`)
}

func TestServeKeepsASessionThatIsLoadedFromTheWrongDirectory(t *testing.T) {
	e := newEditor(t, newPuppet(parrot))
	session := e.session()
	e.refused("session/load", tree{"sessionId": session, "cwd": t.TempDir()}, -32602, e.cwd)
	e.answerTo(saying(session, "still open"))
}

func TestServeRestartsAnOpenSessionOnlyForOtherMCPServers(t *testing.T) {
	p := newPuppet(func(s scene) seam.Outcome { return s.say(fmt.Sprint(len(s.spec.MCPServers))) })
	var opens atomic.Int32
	p.opening = func(context.Context) { opens.Add(1) }
	e := newEditor(t, p)
	session := e.session()
	request := e.opening(session)
	e.result("session/load", request)
	e.expect(fmt.Sprint(e.answerTo(saying(session, "go")), " ", opens.Load()), `"0 1"`)
	request["mcpServers"] = []tree{{"name": "new", "command": "/bin/server"}}
	e.result("session/load", request)
	e.expect(fmt.Sprint(e.answerTo(saying(session, "go")), " ", opens.Load()), `"1 2"`)
}

func TestServeListsUsedSessionsByDirectory(t *testing.T) {
	e := newEditor(t, newPuppet(parrot))
	e.expect(e.result("session/list", tree{}), `{"sessions":[]}`)
	link := filepath.Join(t.TempDir(), "link")
	if err := os.Symlink(e.cwd, link); err != nil {
		t.Fatal(err)
	}
	used := e.session()
	e.answerTo(saying(used, "Fix the parser"))
	e.session()
	e.expect(e.result("session/list", tree{}), `{"sessions":[{},{}]}`)
	e.restart()
	for _, filter := range []tree{nil, {"cwd": e.cwd}, {"cwd": link}} {
		e.expect(e.result("session/list", filter), `{"sessions":[{"sessionId":%q,"cwd":%q,"title":"Fix the parser"}],"nextCursor":null}`, used, e.cwd)
	}
	e.expect(e.result("session/list", tree{"cwd": e.home}), `{"sessions":[]}`)
}

func TestServeListsInPages(t *testing.T) {
	e := newEditor(t, newPuppet(parrot))
	unlisted := map[any]bool{}
	for range 51 {
		unlisted[e.session()] = true
	}
	first := e.result("session/list", tree{})
	second := e.result("session/list", tree{"cursor": at(first, "nextCursor")})
	e.expect(second, `{"sessions":[{}],"nextCursor":null}`)
	for _, session := range append(at(first, "sessions").([]any), at(second, "sessions.0")) {
		delete(unlisted, at(session, "sessionId"))
	}
	if len(unlisted) > 0 {
		t.Errorf("no page holds %v", unlisted)
	}
}

func TestServeClosingABusySessionCancelsItsPrompt(t *testing.T) {
	e := newEditor(t, newPuppet(parrot))
	session := e.session()
	prompt, closing := e.hang(session), e.ask("session/close", tree{"sessionId": session})
	e.cancelled(prompt)
	e.expect(e.next(), `{"id":%d,"result":{}}`, closing)
	e.refused("session/prompt", saying(session, "hello"), -32002, "not open")
	e.result("session/resume", e.opening(session))
	e.answerTo(saying(session, "hello"))
}

func reportSettings(s scene) seam.Outcome {
	return s.say(fmt.Sprint(s.spec.Permission, " ", s.spec.Model, " ", s.spec.Effort))
}

func setting(session, id, value string) tree {
	return tree{"sessionId": session, "configId": id, "value": value}
}

func TestServeSettingAnOptionReturnsAllAndOutlastsARestart(t *testing.T) {
	e := newEditor(t, newPuppet(reportSettings))
	opened := e.result("session/new", e.opening(""))
	session := at(opened, "sessionId").(string)
	e.expect(opened, `{"modes":{"currentModeId":"read-only","availableModes":[{"id":"read-only"},{"id":"workspace-write"}]},"configOptions":[
		{"id":"permission","category":"mode","currentValue":"read-only","options":[{"value":"read-only"},{"value":"workspace-write"}]},
		{"id":"model","category":"model","currentValue":"default","options":[{"value":"default"},{"value":"small"},{"value":"big","name":"Big"}]}]}`)
	e.result("session/set_config_option", setting(session, "model", "default"))
	e.expect(e.answerTo(saying(session, "go")), `"read-only  "`)

	e.result("session/set_config_option", setting(session, "model", "big"))
	e.result("session/set_config_option", setting(session, "effort", "high"))
	answer, updates := e.call("session/set_config_option", setting(session, "permission", "workspace-write"))
	const all = `{"configOptions":[{"currentValue":"workspace-write"},{"currentValue":"big"},
		{"id":"effort","category":"thought_level","currentValue":"high","options":[{"value":"low"},{"value":"high"}]}]}`
	e.expect(answer["result"], all)
	e.expect(updates, `[{"sessionUpdate":"current_mode_update","currentModeId":"workspace-write"}]`)
	e.restart()
	e.expect(e.result("session/resume", e.opening(session)), all)
	e.expect(e.answerTo(saying(session, "go")), `"workspace-write big high"`)
}

func TestServeTakesOnlyConfigValuesThatItOffered(t *testing.T) {
	e := newEditor(t, newPuppet(reportSettings))
	session := e.session()
	e.refused("session/set_config_option", setting(session, "model", "huge"), -32602, `"huge"`)
	e.refused("session/set_config_option", setting(session, "model", ""), -32602, "not offered")
	e.refused("session/set_config_option", setting(session, "colour", "red"), -32602, `"colour"`)
	e.refused("session/set_mode", tree{"sessionId": session, "modeId": "danger-full-access"}, -32602, "not offered")
	e.expect(e.answerTo(saying(session, "go")), `"read-only  "`)
}

func TestServeAppliesAModeToThePromptRightBehindIt(t *testing.T) {
	e := newEditor(t, newPuppet(reportSettings))
	session := e.session()
	for _, mode := range []string{"workspace-write", "read-only", "workspace-write"} {
		e.ask("session/set_mode", tree{"sessionId": session, "modeId": mode})
		e.ask("session/prompt", saying(session, "go"))
		_, updates := e.await()
		e.expect(updates, `[{"sessionUpdate":"config_option_update","configOptions":[{"currentValue":%q},{}]}]`, mode)
		_, updates = e.await()
		e.expect(spoken(updates), `"%s  "`, mode)
	}
}
