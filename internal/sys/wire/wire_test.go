package wire

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"testing/synctest"

	"pgregory.net/rapid"
)

type readOnly struct{ io.Reader }

func (readOnly) Write(b []byte) (int, error) { return len(b), nil }
func (readOnly) Close() error                { return nil }

func TestLinesSurviveAnySplit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.SliceOf(rapid.StringMatching(`\{[^\n]*\}`)).Draw(t, "lines")
		ending := rapid.SampledFrom([]string{"\n", "\r\n", "\n\n \n"}).Draw(t, "ending")
		split := rapid.SampledFrom([]func(io.Reader) io.Reader{iotest.OneByteReader, iotest.HalfReader, iotest.DataErrReader}).Draw(t, "split")
		lines := NewLines(readOnly{split(strings.NewReader(strings.Join(want, ending)))})
		var got []string
		for line, err := lines.Recv(); err == nil; line, err = lines.Recv() {
			got = append(got, string(line))
		}
		if !slices.Equal(got, want) {
			t.Fatalf("got %q", got)
		}
	})
}

type endless struct{}

func (endless) Read(b []byte) (int, error) {
	clear(b)
	return len(b), nil
}

func TestLongLines(t *testing.T) {
	const long = 12 << 20
	lines := NewLines(readOnly{io.MultiReader(io.LimitReader(endless{}, long), strings.NewReader("\n"), endless{})})
	if line, err := lines.Recv(); len(line) != long || err != nil {
		t.Errorf("a finite line gave %d bytes, %v", len(line), err)
	}
	if _, err := lines.Recv(); !errors.Is(err, ErrProtocol) || !strings.Contains(err.Error(), "64 MiB") {
		t.Errorf("an endless line gave %v", err)
	}
}

func TestNotificationsKeepTheirOrderAmidNoise(t *testing.T) {
	var input strings.Builder
	var want, got []string
	for i := range 2000 {
		want = append(want, fmt.Sprintf("[%d]", i))
		fmt.Fprintf(&input, `{"method":"n","params":[%d],"extra":1}`+"\n", i)
	}
	input.WriteString("a banner\n{\"level\":\"warn\"}\n[1]\n")
	conn := Connect(readOnly{strings.NewReader(input.String())}, Handler{
		Notify: func(_ string, params json.RawMessage) { got = append(got, string(params)) },
	})
	<-conn.Done()
	if !slices.Equal(got, want) {
		t.Errorf("got %d notifications, or in another order", len(got))
	}
	if err := conn.Call(t.Context(), "m", nil, nil); err == nil || !strings.Contains(err.Error(), "3 of its lines were not JSON-RPC") {
		t.Errorf("a call after the end gave %v", err)
	}
}

func TestNoiseIsNoAnswer(t *testing.T) {
	ours, theirs := net.Pipe()
	conn := Connect(ours, Handler{})
	defer func() { _ = conn.Close() }()
	go func() {
		_, _ = NewLines(theirs).Recv()
		_, _ = io.WriteString(theirs, `{"error":{"message":"cache miss"}}
{"result":"ok"}
{"method":"x","id":1.5}
{"id":0,"result":"real"}
`)
	}()
	var answer string
	if err := conn.Call(t.Context(), "m", nil, &answer); err != nil || answer != "real" {
		t.Errorf("got %q, %v", answer, err)
	}
}

func TestRequestsGoBothWays(t *testing.T) {
	a, b := net.Pipe()
	left := Connect(a, Handler{})
	defer func() { _ = left.Close() }()
	right := Connect(b, Handler{Request: func(_ context.Context, _ string, params json.RawMessage) (any, error) {
		return params, nil
	}})
	var echoed []int
	if err := left.Call(t.Context(), "echo", []int{7}, &echoed); err != nil || !slices.Equal(echoed, []int{7}) {
		t.Errorf("echo gave %v, %v", echoed, err)
	}
	if err := left.Call(t.Context(), "echo", []string{"x"}, &echoed); !errors.Is(err, ErrProtocol) {
		t.Errorf("an answer of the wrong shape gave %v", err)
	}
	if refusal, ok := errors.AsType[*Error](right.Call(t.Context(), "any", nil, nil)); !ok || refusal.Code != -32601 {
		t.Errorf("an unknown method gave %v", refusal)
	}
}

func TestCallEndsWithItsContextWhileThePeerReadsNothing(t *testing.T) {
	deaf, _ := net.Pipe()
	conn := Connect(deaf, Handler{})
	defer func() { _ = conn.Close() }()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := conn.Call(ctx, "m", nil, nil); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestServeAnswersAllThatItWasSent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var output strings.Builder
		input := strings.NewReader("junk\n[]\n" + `{"id":-1,"method":"m"}` + "\n" + `{"id":null,"error":{}}` + "\n" + `{"id":"last","method":"m"}`)
		<-Serve(struct {
			io.ReadCloser
			io.Writer
		}{io.NopCloser(input), &output}, Handler{}).Done()
		var got []string
		for line := range strings.Lines(output.String()) {
			var reply struct {
				ID    any
				Error struct{ Code int }
			}
			_ = json.Unmarshal([]byte(line), &reply)
			got = append(got, fmt.Sprint(reply.ID, " ", reply.Error.Code))
		}
		if want := []string{"<nil> -32700", "<nil> -32600", "-1 -32600", "last -32601"}; !slices.Equal(got, want) {
			t.Errorf("got %q", got)
		}
	})
}

func TestAStreamKeepsItsOrderAndIsHeldBack(t *testing.T) {
	const count = 10_000
	ours, theirs := net.Pipe()
	conn := Connect(ours, Handler{})
	defer func() { _ = conn.Close() }()
	var sent atomic.Int64
	go func() {
		for i := range count {
			conn.Stream(t.Context(), "m", i)
			sent.Add(1)
		}
		_ = conn.Notify(t.Context(), "m", count)
	}()
	for i, lines := 0, NewLines(theirs); i <= count; i++ {
		line, err := lines.Recv()
		if !strings.HasSuffix(string(line), fmt.Sprintf(`"params":%d}`, i)) {
			t.Fatalf("line %d is %s (%v)", i, line, err)
		}
		if ahead := sent.Load() - int64(i); ahead*int64(len(line)) > 4*streamAhead {
			t.Fatalf("the sender is %d lines ahead", ahead)
		}
	}
}
