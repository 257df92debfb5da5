package trace_test

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/trace"
)

func TestATraceHoldsWholeLinesAndNoCredential(t *testing.T) {
	path := filepath.Join(t.TempDir(), "trace")
	file, err := trace.Open(path, "c1", environ.Policy{}.Masker([]string{"API_KEY=from-the-environment"}))
	if err != nil {
		t.Fatal(err)
	}
	said := `{"text":"a from-the-environment b","accessToken":"from-a-login-file","inputTokens":5}` + "\r\nplain words"
	stream := file.Tap(struct {
		io.Reader
		io.WriteCloser
	}{io.MultiReader(iotest.OneByteReader(strings.NewReader(said)), iotest.ErrReader(errors.New("exit status 3"))), discard{}})

	_, _ = io.WriteString(stream, strings.Repeat("x", 5<<20)+"\n"+`{"headers":{"Authorization":"Bearer \"abc\""}}`+"\n")
	if passed, _ := io.ReadAll(stream); string(passed) != said {
		t.Errorf("the tap changed the stream to %q", passed)
	}
	written, err := os.ReadFile(path)
	if err = errors.Join(err, file.Close()); err != nil {
		t.Fatal(err)
	}
	want := `"sent","data":"[a line of more than 4 MiB]"}
"sent","data":{"headers":{"Authorization":"[secret]"}}}
"received","data":{"text":"a [secret] b","accessToken":"[secret]","inputTokens":5}}
"received","data":"plain words"}
"ended","data":"exit status 3"}
`
	if got := regexp.MustCompile(`\{"time":"[^"]+","child":"c1","event":`).ReplaceAllString(string(written), ""); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

type discard struct{ io.Closer }

func (discard) Write(data []byte) (int, error) { return len(data), nil }
