package acp_test

import (
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/seam"
)

func TestServeWritesOneUTF8MessageALine(t *testing.T) {
	e := newEditor(t, newPuppet(func(s scene) seam.Outcome {
		s.emit(seam.Event{Type: seam.EventToolCall, ID: "c", Tool: &seam.ToolCall{Input: []byte("{\n\"a\": \"\xff\"\n}")}})
		return s.say("two\nlines \xff\x00 é")
	}))
	e.expect(e.answerTo(saying(e.session(), "go")), `"two\nlines \ufffd\u0000 é"`)
}

func TestServeRepeatsTheIDOfARequest(t *testing.T) {
	e := newEditor(t, newPuppet(parrot))
	for _, id := range []string{`0`, `7`, `"7"`, `"é"`, `""`} {
		e.write(`{"jsonrpc":"2.0","id":` + id + `,"method":"initialize","params":{"protocolVersion":1}}`)
		e.expect(e.next(), `{"id":%s,"result":{},"error":null}`, id)
		e.write(`{"jsonrpc":"2.0","id":` + id + `,"method":"session/prompt"}`)
		e.expect(e.next(), `{"id":%s,"result":null,"error":{"code":-32602}}`, id)
	}
}

func TestServeAnswersUnknownRequestsButNoNotification(t *testing.T) {
	e := newEditor(t, newPuppet(parrot))
	for _, method := range []string{"_private", "session/cancel", "$/cancel_request", "session/new"} {
		e.send(tree{"method": method, "params": e.opening("nobody")})
		e.send(tree{"method": method})
	}
	e.refused("_private", tree{}, -32601, "not found")
	e.refused("session/delete", tree{"sessionId": e.session()}, -32601, "not found")
}

func TestServeSpeaksVersionOneWhateverIsAsked(t *testing.T) {
	e := newEditor(t, newPuppet(parrot))
	for _, version := range []int{1, 2, 65535} {
		e.expect(e.result("initialize", tree{"protocolVersion": version}), `{"protocolVersion":1,"agentInfo":{"name":"dsh-gateway"},"authMethods":[{"id":"login"}]}`)
	}
}

func TestServeAdvertisesWhatTheProviderCanDo(t *testing.T) {
	e := newEditor(t, newPuppet(parrot))
	e.expect(e.result("initialize", tree{"protocolVersion": 1}), `{
		"agentCapabilities":{"loadSession":true,"mcpCapabilities":{"http":true,"sse":null},
			"promptCapabilities":{"image":true,"embeddedContext":true,"audio":null},
			"sessionCapabilities":{"list":{},"resume":{},"close":{},"delete":null,"systemPrompt":null}},
		"_meta":{"dsh-gateway":{"provider":"puppet","permissions":["read-only","workspace-write"]}}}`)
}

func TestServeAdvertisesNothingThatTheProviderLacks(t *testing.T) {
	e := newEditor(t, &puppet{play: parrot})
	e.expect(e.result("initialize", tree{"protocolVersion": 1}), `{
		"agentCapabilities":{"loadSession":false,"mcpCapabilities":{"http":false},"promptCapabilities":{"image":false},
			"sessionCapabilities":{"list":null,"resume":null}},
		"_meta":{"dsh-gateway":{"permissions":[]}}}`)
	session := e.result("session/new", e.opening(""))
	e.expect(session, `{"modes":null,"configOptions":null}`)
	e.refused("session/prompt", tree{"sessionId": at(session, "sessionId"), "prompt": []tree{pictureBlock}}, -32602, "does not support images")
	e.refused("session/new", tree{"cwd": e.cwd, "mcpServers": []tree{{"type": "http", "name": "web", "url": "http://127.0.0.1/"}}}, -32602, `"web"`)
}

func TestServeGivesDistinctSessionsWithAndWithoutMCPServers(t *testing.T) {
	e := newEditor(t, newPuppet(func(s scene) seam.Outcome { return s.say(fmt.Sprint(s.spec.Workspace, " ", s.spec.MCPServers)) }))
	pairs := []tree{{"name": "K", "value": "v"}}
	plain, equipped := e.session(), at(e.result("session/new", tree{"cwd": e.cwd, "mcpServers": []tree{
		{"name": "local", "command": "/bin/server", "args": []string{"-x"}, "env": pairs},
		{"type": "http", "name": "web", "url": "http://127.0.0.1/", "headers": pairs},
	}}), "sessionId").(string)
	if plain == "" || plain == equipped {
		t.Errorf("the ids are %q and %q", plain, equipped)
	}
	e.expect(e.answerTo(saying(plain, "go")), `"%s []"`, e.cwd)
	e.expect(e.answerTo(saying(equipped, "go")), `"%s [{local [/bin/server -x] map[K:v]  map[]} {web [] map[] http://127.0.0.1/ map[K:v]}]"`, e.cwd)
}

func TestServeStaysUsableAfterMalformedInput(t *testing.T) {
	e := newEditor(t, newPuppet(parrot))
	session := e.session()
	for line, code := range map[string]int{
		`{"jsonrpc":`: -32700, "\xff\xfe": -32700, strings.Repeat("[", 100_000): -32700,
		`7`: -32600, `null`: -32600, `[]`: -32600, `{}`: -32600, `{"jsonrpc":"2.0","id":1,"method":7}`: -32600,
		`{"jsonrpc":"2.0","id":{},"method":"initialize"}`: -32600,
	} {
		e.write(line)
		e.expect(e.next(), `{"error":{"code":%d}}`, code)
	}
	prompt := func(blocks ...tree) tree { return tree{"sessionId": session, "prompt": blocks} }
	e.refused("initialize", tree{"protocolVersion": "one"}, -32602, "protocolVersion")
	e.refused("session/new", []int{1}, -32602, "do not fit")
	e.refused("session/new", tree{"cwd": "relative"}, -32602, "absolute")
	e.refused("session/new", tree{"cwd": e.cwd + "/missing"}, -32602, "missing")
	e.refused("session/new", tree{"cwd": e.cwd, "additionalDirectories": []string{"/"}}, -32602, "one directory")
	e.refused("session/new", tree{"cwd": e.cwd, "mcpServers": []tree{{"type": "sse", "name": "old", "url": "http://127.0.0.1/"}}}, -32602, `"old"`)
	e.refused("session/list", tree{"cursor": "made up"}, -32602, "cursor")
	e.refused("session/load", e.opening("nobody"), -32002, "nobody")
	e.refused("session/prompt", saying("nobody", "hello"), -32002, "nobody")
	e.refused("session/prompt", tree{"sessionId": 7}, -32602, "sessionId")
	e.refused("session/prompt", prompt(), -32602, "empty")
	e.refused("session/prompt", prompt(tree{"type": "audio", "data": "AAAA", "mimeType": "audio/wav"}), -32602, `"audio"`)
	e.refused("session/prompt", prompt(tree{"type": "resource"}), -32602, "incomplete")
	e.refused("session/prompt", prompt(tree{"type": "image", "data": "not base64!"}), -32602, "base64")
	e.refused("session/prompt", prompt(tree{"type": "image", "data": "AAAA"}), -32602, "not a PNG")
	e.expect(e.answerTo(saying(session, "still here")), `"still here"`)
}

func TestServeRefusesASystemPrompt(t *testing.T) {
	e := newEditor(t, newPuppet(parrot))
	session := e.session()
	request := e.opening(session)
	request["systemPrompt"] = tree{"mode": "append", "content": []tree{{"type": "text", "text": "Be brief."}}}
	for _, method := range []string{"session/new", "session/load", "session/resume"} {
		e.refused(method, request, -32602, "--persona")
	}
	e.answerTo(saying(session, "still open"))
}

func TestServeAnswersWhatIsOpenAndEndsAtEOF(t *testing.T) {
	e := newEditor(t, newPuppet(parrot))
	id := e.hang(e.session())
	if err := e.quit(); err != nil {
		t.Error(err)
	}
	e.cancelled(id)
	if frame, more := <-e.frames; more {
		t.Errorf("then came %v", frame)
	}
}

// A deafStream takes no more output once it has been deafened, even when closed, like
// the standard output of a process whose client hangs.
type deafStream struct {
	io.ReadWriteCloser
	deaf    *atomic.Bool
	blocked func()
}

func (s deafStream) Write(data []byte) (int, error) {
	if s.deaf.Load() {
		s.blocked()
	}
	return s.ReadWriteCloser.Write(data)
}

func TestServeEndsAlthoughItsClientHasStoppedReading(t *testing.T) {
	var deaf atomic.Bool
	stuck := make(chan struct{}, 10)
	e := newEditor(t, newPuppet(parrot))
	e.wrap = func(stream io.ReadWriteCloser) io.ReadWriteCloser {
		return deafStream{stream, &deaf, func() { stuck <- struct{}{}; <-t.Context().Done() }}
	}
	e.restart()
	session := e.session()
	deaf.Store(true)
	e.ask("session/prompt", saying(session, "hang"))
	<-stuck
	if err := e.quit(); err != nil {
		t.Error(err)
	}
}
