package sdkrpc

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/tier"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// fakeServer starts a shell script that plays a server. Each case adds what it
// does once it has the prompt.
const fakeServer = `
reply() { id=${request#*\"id\":}; echo "{\"id\":${id%%[,\}]*},$1}"; }
notify() { echo "{\"method\":\"$1\",\"params\":{\"sessionId\":\"$session\",$2}}"; }
event() { notify session.event "\"event\":{\"type\":\"$1\",\"data\":$2}"; }
piece() { event assistant/chunk "{\"chunk\":{\"type\":\"text-delta\",\"text\":\"$1\"}}"; }
say() { event assistant/message "{\"stream\":[],\"message\":{\"content\":[{\"type\":\"text\",\"text\":\"$1\"}]}}"; }
idle() { notify session.status '"status":"idle"'; }
finish() { event turn/end '{"reason":{"kind":"completed"}}'; idle; }
accept() { event agent/inbox/spliced '{"inserted":[{"id":"m"}]}'; reply '"result":{"messageId":"m"}'; }
resist() { trap '' TERM; sleep 600; }

read -r request; reply '"result":{"serverInfo":{"name":"fake","version":"1"}}'
read -r request; session=${request#*\"sessionId\":\"}; session=${session%%\"*}
`

const refuseTheRest = `
while read -r request; do reply '"error":{"code":-32603,"message":"unknown method"}'; done`

func fakeCaller(t *testing.T, script string, backend seam.Backend) *seam.Caller {
	t.Helper()
	backend.Name, backend.Provider = "fake", New(Options{Command: []string{"sh", "-c", script}})
	home := t.TempDir()
	return openService(t, backend, seam.Options{Home: t.TempDir(), Env: []string{"PATH=/usr/bin:/bin", "HOME=" + home}}).Person(home)
}

var fakeRequest = seam.Request{Provider: "fake", Prompt: "Go."}

func TestUnusualServers(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		script, output string
		failure        seam.Failure
		silence        time.Duration
	}{
		"newer dialect": {output: "After the wait.", script: `accept; event assistant/attempt '{"stream":[{}]}'; say Early.; finish
			read -r request; notify session.status '"status":"running"'; say 'After the wait.'; finish; reply '"result":{}'`},
		"asks a question": {output: "Refused.", script: `accept; echo '{"id":"q","method":"approval/request","params":{}}'
			read -r answer; case $answer in *-32601*) say Refused.;; esac; finish`},
		"idle before the prompt": {output: "Yes.", script: `idle; accept; say Yes.; finish`},
		"exits when it is done":  {output: "Yes.", script: `accept; say Yes.; finish; exit`},
		"retries":                {output: "Whole.", script: `accept; piece Hal; event llm/retry '{"retry":1}'; piece Whole.; say Whole.; finish`},
		"retries for ever":       {failure: seam.FailureRateLimit, script: `accept; event llm/retry '{"retry":6,"failure":{"code":"RATE_LIMIT"}}'`},
		"noisy": {output: "Yes.", script: `echo Loading; echo '{"error":"x"}'; head -c 3000000 /dev/zero >&2; accept; event new/kind '[1]'
			event assistant/message '{"message":7}'; notify session.event '"event":3'; say Yes.; (session=other; say No.; finish); finish`},
		"floods":           {output: strings.Repeat("x", 20000), script: `accept; yes "$(piece x)" | head -n 20000; finish`},
		"long line":        {output: "Yes.", script: `accept; event request/header "\"$(head -c 4000000 /dev/zero | tr '\0' x)\""; say Yes.; finish`},
		"endless line":     {output: "So far", failure: seam.FailureProtocol, script: `accept; piece 'So far'; cat /dev/zero`},
		"silent":           {failure: seam.FailureTimeout, silence: 2 * time.Second, script: `accept; resist`},
		"only noise":       {failure: seam.FailureTimeout, silence: 2 * time.Second, script: `accept; while sleep 0.1; do echo Working; done`},
		"dies":             {output: "So far", failure: seam.FailureCrash, script: `accept; piece 'So far'; exit 3`},
		"no end of turn":   {output: "Yes.", failure: seam.FailureProtocol, script: `accept; say Yes.; idle`},
		"unknown ending":   {failure: seam.FailureProtocol, script: `accept; event turn/end '{"reason":{"kind":"new"}}'; idle`},
		"refuses a prompt": {failure: seam.FailureProtocol, script: `reply '"error":{"code":-32603,"message":"no"}'`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			result, err := fakeCaller(t, fakeServer+test.script+refuseTheRest, seam.Backend{SilenceTimeout: test.silence}).Run(t.Context(), fakeRequest)
			reason := seam.Errored
			if test.failure == "" {
				reason = seam.Completed
			}
			ended(t, result, err, reason, test.failure)
			expect.Equal(t, "the output", result.Output, test.output)
		})
	}
}

func TestServerThatNeverStarts(t *testing.T) {
	t.Parallel()
	_, err := fakeCaller(t, "sleep 600", seam.Backend{StartTimeout: 200 * time.Millisecond}).Run(t.Context(), fakeRequest)
	refused(t, err, seam.CodeStartFailed)
}

func TestFloodingServerThatIgnoresCancel(t *testing.T) {
	tier.Default(t)
	t.Parallel()
	caller := fakeCaller(t, fakeServer+`trap '' TERM; accept; say 'So far'; yes "$(event step/end {})"`, seam.Backend{})
	receipt, err := caller.Start(t.Context(), fakeRequest)
	expect.NoError(t, err)
	var result seam.Result
	for event, err := range caller.Events(t.Context(), receipt.ID, 0, true) {
		expect.NoError(t, err)
		if event.Type == seam.EventText {
			expect.NoError(t, caller.Stop(t.Context(), receipt.ID))
		}
		if event.Type == seam.EventResult {
			result = *event.Result
			break
		}
	}
	ended(t, result, nil, seam.Aborted, "")
	expect.Equal(t, "the output", result.Output, "So far")
}

func TestAFloodOfBeginningsIsNotKept(t *testing.T) {
	var s session
	turn := s.begin(context.Background(), "m", func(seam.Event) {})
	defer s.finish(turn)
	for i := range 2 * maxOpen {
		s.notified("session.event", fmt.Appendf(nil, `{"event":{"type":"tool/call","data":{"callId":"%d"}}}`, i))
		s.notified("subagent.started", fmt.Appendf(nil, `{"childSessionId":"%d"}`, i))
	}
	expect.Equal(t, "the calls and sub-agents kept", []int{len(turn.calls), len(turn.subagents)}, []int{maxOpen, maxOpen})
}
