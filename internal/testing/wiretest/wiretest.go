// Package wiretest feeds a fuzzer's input, as lines of JSON-RPC, to a provider's
// handlers or to a door.
package wiretest

import (
	"context"
	"encoding/json"
	"io"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/wire"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

type frame struct {
	Version string `json:"jsonrpc"`
	Method  string

	ID, Params, Result, Error json.RawMessage
}

// Replay gives handler each line of input that is a message, one at a time.
func Replay(t *testing.T, input string, handler wire.Handler) {
	for line := range strings.Lines(input) {
		f := frame{Params: json.RawMessage("null")}
		switch {
		case json.Unmarshal([]byte(line), &f) != nil:
		case f.ID == nil:
			handler.Notify(f.Method, f.Params)
		default:
			answer, _ := handler.Request(t.Context(), f.Method, f.Params) // To refuse is in order.
			if _, err := json.Marshal(answer); err != nil {
				t.Errorf("the answer to %s cannot be sent: %v", line, err)
			}
		}
	}
}

// Emit returns a turn's emit function, which fails t for an event that breaks the
// seam's contract. A seed must also give some text, or it would lead the fuzzer nowhere.
func Emit(t *testing.T, seed bool) func(seam.Event) {
	called, spoke := map[string]bool{}, false
	t.Cleanup(func() {
		if seed && !spoke {
			t.Error("the seed gave no text")
		}
	})
	return func(event seam.Event) {
		switch event.Type {
		case seam.EventText:
			spoke = true
		case seam.EventToolCall:
			called[event.ID] = true
			fallthrough
		case seam.EventToolResult:
			if !called[event.ID] || event.Tool == nil || event.Tool.Input != nil && !json.Valid(event.Tool.Input) {
				t.Errorf("%s %q has no call, no tool, or input that is not JSON: %+v", event.Type, event.ID, event.Tool)
			}
		}
	}
}

// idPattern finds the id of a session or a child.
var idPattern = regexp.MustCompile(`"(?:sessionId|id)":"([0-9a-f]{12})"`)

// Visit sends a door the lines of input and hangs up. In them, $ID stands for the last
// id that the door has named. It fails t if the door writes anything but JSON-RPC, or
// does not return, and returns what it wrote.
func Visit(t *testing.T, input string, serve func(context.Context, io.ReadWriteCloser) error) string {
	doorIn, send := io.Pipe()
	receive, doorOut := io.Pipe()
	var output strings.Builder
	var lastID atomic.Value
	lastID.Store("")
	answered, done := make(chan struct{}, 1), make(chan struct{})
	var running sync.WaitGroup
	running.Go(func() {
		stream := wire.Duplex(doorIn, doorOut)
		_ = serve(t.Context(), stream) // It may take offence.
		_ = stream.Close()
	})
	running.Go(func() {
		defer close(answered)
		lines := wire.NewLines(wire.Duplex(receive, send))
		for line, err := lines.Recv(); err == nil; line, err = lines.Recv() {
			output.Write(append(line, '\n'))
			var f frame
			if json.Unmarshal(line, &f) != nil || f.Version != "2.0" || f.Method == "" && (f.Result == nil) == (f.Error == nil) {
				t.Errorf("the door wrote %s", line)
			}
			if match := idPattern.FindSubmatch(line); match != nil {
				lastID.Store(string(match[1]))
			}
			if f.Method == "" && len(answered) == 0 {
				answered <- struct{}{}
			}
		}
	})
	running.Go(func() {
		defer func() { _ = send.Close() }()
		for line := range strings.Lines(input + "\n") {
			line = strings.ReplaceAll(line, "$ID", lastID.Load().(string))
			_, _ = io.WriteString(send, line) // The door may have left.
			if request.MatchString(line) && json.Valid([]byte(line)) {
				<-answered
			}
		}
	})
	go func() { running.Wait(); close(done) }()
	select {
	case <-done:
	case <-time.After(time.Minute):
		panic("a door neither answered nor returned")
	}
	return output.String()
}

// request matches the start of a line that is certain to be owed an answer. Since
// any other is not waited for, the fuzzer can also make requests overlap.
var request = regexp.MustCompile(`^\{"jsonrpc":"2\.0","id":\d,"method":"[\w/]+","params":\{`)
