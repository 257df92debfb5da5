package codex

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/wire"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// A fake is an app-server for the faults that the real one cannot be made to show.
type fake struct {
	// warning, if set, is a configWarning to send while the thread starts.
	warning string
	// play is the body of each turn.
	play func(*fake)

	conn  *wire.Conn
	turns int
}

func (f *fake) open(t *testing.T) (seam.Session, error) {
	return New(Options{Command: os.Args[:1]}).Open(t.Context(), seam.Spec{
		Env:        []string{"HOME=" + t.TempDir()},
		Permission: seam.FullAccess,
		Approve:    func(context.Context, seam.Approval) bool { return false },
		Launch: func([]string, ...string) (io.ReadWriteCloser, error) {
			client, server := net.Pipe()
			f.conn = wire.Connect(server, wire.Handler{Request: f.serve})
			t.Cleanup(func() { _ = client.Close() })
			return client, nil
		},
	})
}

func (f *fake) serve(_ context.Context, method string, _ json.RawMessage) (any, error) {
	switch method {
	case "thread/start":
		if f.warning != "" {
			f.send("configWarning", object{"summary": f.warning})
		}
	case "turn/start":
		f.turns++
		f.send("turn/started", object{"turn": object{"id": fmt.Sprint(f.turns)}})
		go f.play(f)
	}
	return object{"thread": object{"id": "thread"}}, nil
}

// send fills in the thread and, unless params has one, the turn.
func (f *fake) send(method string, params object) {
	if params["threadId"] = "thread"; params["turnId"] == nil {
		params["turnId"] = fmt.Sprint(f.turns)
	}
	_ = f.conn.Notify(context.Background(), method, params) // The test sees what is missing.
}

func (f *fake) say(text string) {
	f.send("item/completed", object{"item": object{"type": "agentMessage", "id": "m", "text": text}})
}

func (f *fake) end() { f.send("turn/completed", object{"turn": object{"status": "completed"}}) }

func fakeSession(t *testing.T, play func(*fake)) seam.Session {
	t.Helper()
	session, err := (&fake{play: play}).open(t)
	expect.NoError(t, err)
	return session
}

func TestFinalErrorThenSilence(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		got := runTurn(t.Context(), fakeSession(t, func(f *fake) {
			f.send("error", object{"error": object{"message": "Overloaded.", "codexErrorInfo": "serverOverloaded"}})
		}), nil)
		expect.Equal(t, "outcome", got.Outcome, seam.Failed(seam.FailureModel, "Overloaded."))
		expect.Equal(t, "the runtime is given up", got.err != nil, true)
		expect.Equal(t, "waited", time.Since(start), failureGrace)
	})
}

func TestRetryThenSuccess(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		got := runTurn(t.Context(), fakeSession(t, func(f *fake) {
			f.send("item/agentMessage/delta", object{"itemId": "m", "delta": "Cut sh"})
			f.send("error", object{"willRetry": true, "error": object{"message": "Reconnecting... 1/5", "additionalDetails": "reset"}})
			time.Sleep(10 * failureGrace)
			f.send("item/agentMessage/delta", object{"itemId": "m", "delta": "Who"})
			f.say("Whole.")
			f.end()
		}), nil)
		got.expect(t, seam.Completed, "")
		expect.Equal(t, "notices", got.texts(seam.EventNotice), []string{"Reconnecting... 1/5 reset"})
		texts := got.texts(seam.EventText)
		expect.Equal(t, "answer", texts[len(texts)-1], "Whole.")
	})
}

func TestRunningTotalsBecomeUsagePerTurn(t *testing.T) {
	totals := map[int][]int{1: {100, 250, 250, 400}, 2: {450}, 3: {0, 30}}
	session := fakeSession(t, func(f *fake) {
		for _, total := range totals[f.turns] {
			f.send("thread/tokenUsage/updated", object{"tokenUsage": object{"total": object{"inputTokens": total}, "last": object{"inputTokens": 100}}})
		}
		f.end()
	})
	for _, want := range []int64{400, 50, 30} {
		expect.Equal(t, "input tokens", runTurn(t.Context(), session, nil).inputTokens(), want)
	}
}

func TestEveryRequestIsAnswered(t *testing.T) {
	want := map[string]string{
		"mcpServer/elicitation/request":    `{"action":"decline"}`,
		"item/tool/requestUserInput":       `{"answers":{}}`,
		"item/permissions/requestApproval": `{"permissions":{},"scope":"turn"}`,
		"item/tool/call":                   `{"contentItems":[{"text":"The tool gone is no longer available.","type":"inputText"}],"success":false}`,
		"from/the/future":                  "method not found",
	}
	replies := map[string]string{}
	runTurn(t.Context(), fakeSession(t, func(f *fake) {
		for method := range want {
			var reply json.RawMessage
			err := f.conn.Call(t.Context(), method, object{"turnId": "1", "tool": "gone", "permissions": object{"network": true}}, &reply)
			if replies[method] = string(reply); err != nil {
				refusal, _ := errors.AsType[*wire.Error](err)
				replies[method] = refusal.Message
			}
		}
		f.end()
	}), nil).expect(t, seam.Completed, "")
	expect.Equal(t, "replies", replies, want)
}

func TestOtherTurnsAreOnlySignsOfLife(t *testing.T) {
	got := runTurn(t.Context(), fakeSession(t, func(f *fake) {
		f.send("turn/completed", object{"turnId": "earlier", "turn": object{"status": "failed"}})
		f.send("from/the/future", object{"item": 7})
		f.say("Mine.")
		f.end()
	}), nil)
	got.expect(t, seam.Completed, "")
	expect.Equal(t, "text", got.texts(seam.EventText), []string{"Mine."})
	expect.Equal(t, "signs of life", len(got.of(seam.EventProgress)), 3)
}

func TestLostRuntimeKeepsPartialText(t *testing.T) {
	got := runTurn(t.Context(), fakeSession(t, func(f *fake) {
		f.send("item/agentMessage/delta", object{"itemId": "m", "delta": "So far"})
		_ = f.conn.Close()
	}), nil)
	expect.Equal(t, "lost", got.err != nil && got.Failure == "", true)
	expect.Equal(t, "text", got.texts(seam.EventText), []string{"So far"})
}

func TestIgnoredRestrictionIsFatal(t *testing.T) {
	for key, code := range map[string]seam.Code{
		"agents":                     seam.CodeUnsupportedCapability,
		"features.goals":             seam.CodeUnsupportedCapability,
		"features.instant_interrupt": "",
		"agent":                      "",
	} {
		_, err := (&fake{warning: "session-flags: `" + key + "` is ignored."}).open(t)
		if seam.CodeOf(err) != code || (err == nil) != (code == "") {
			t.Errorf("ignoring %s: got %v, want code %q", key, err, code)
		}
	}
}
