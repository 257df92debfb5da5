package wire

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
)

func FuzzLines(f *testing.F) {
	f.Add("{}\r\n\n \t\n\xff\x00\rlast")
	f.Fuzz(func(t *testing.T, input string) {
		var got, want []string
		for line := range strings.Lines(input) {
			if line = strings.TrimSpace(line); line != "" {
				want = append(want, line)
			}
		}
		lines := NewLines(readOnly{iotest.OneByteReader(strings.NewReader(input))})
		for line, err := lines.Recv(); err == nil; line, err = lines.Recv() {
			got = append(got, string(line))
		}
		if !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

// Whatever comes before it, a request is answered, and only JSON is written.
func FuzzServe(f *testing.F) {
	for _, seed := range []string{
		`{"jsonrpc":"2.0","id":1,"method":"m","params":{"a":[1]}}`, `{"method":"n","params":null}`, `{"id":"x","result":null}`,
		`{"id":1,"error":{"code":1,"message":"m","data":{}}}`, `[{"id":1,"method":"m"}]`, `[null]`, `{"id":1e99,"method":"m"}`,
		`{"ID":1,"Method":"m","meta":7}`, `{"id":1,"method":null}`, `{"id":{},"method":""}`, "null\n\"\n{",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, input string) {
		synctest.Test(t, func(t *testing.T) {
			var output bytes.Buffer
			stream := struct {
				io.ReadCloser
				io.Writer
			}{io.NopCloser(strings.NewReader(input + "\n" + `{"id":"last","method":"m","params":"still here"}`)), &output}
			<-Serve(stream, Handler{Request: func(_ context.Context, _ string, params json.RawMessage) (any, error) { return params, nil }}).Done()
			synctest.Wait()
			for line := range bytes.Lines(output.Bytes()) {
				if !json.Valid(line) {
					t.Errorf("it wrote %q", line)
				}
			}
			if !strings.Contains(output.String(), `"still here"`) {
				t.Errorf("the last request got no answer: %s", &output)
			}
		})
	})
}

func FuzzDecode(f *testing.F) {
	type inner struct{ Text string }
	type params struct {
		inner
		Count int
		Item  *inner
		List  []inner
		Raw   json.RawMessage
	}
	for _, seed := range []string{
		`{"text":"\u00e9\ud800\n","count":1,"item":{"text":"a"},"list":[{}],"raw":[1, 2]}`, "{\"text\":\"\xff\"}",
		`{"count":"one","item":[],"list":{},"text":"after"}`, `{"count":1e99,"raw":null}`, `null`, `[]`, `[1,]`, `01`, "\"\t\"", `"\x"`, `"\u12"`,
		strings.Repeat("[", maxNesting) + strings.Repeat("]", maxNesting),
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, input []byte) {
		var e envelope
		if line := slices.Concat([]byte(`{"params":`), input, []byte("}")); e.parse(line) && !json.Valid(line) {
			t.Fatalf("it took %q, which is not JSON", line)
		} else if !json.Valid(input) {
			return
		}
		var want params
		_ = json.Unmarshal(input, &want)
		if got := Decode[params](input); !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, want %+v", got, want)
		}
	})
}
