package conformance

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode"

	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
)

func FuzzReadKnownFailures(f *testing.F) {
	f.Add("# Known.\r\nsteer # It has none.\r\n\r\n cancel")
	f.Add("stear\n")
	file := filepath.Join(f.TempDir(), "known")
	f.Fuzz(func(t *testing.T, text string) {
		read := func(text string) ([]string, error) {
			expect.NoError(t, os.WriteFile(file, []byte(text), 0o600))
			return ReadKnownFailures(file)
		}
		names, err := read(text)
		if err != nil {
			if message := err.Error(); !strings.Contains(message, file) || strings.ContainsFunc(message, unicode.IsControl) {
				t.Errorf("the error is %q", message)
			}
			return
		}
		again, err := read(strings.Join(names, "\n"))
		expect.NoError(t, err)
		expect.Equal(t, "the names, read again", again, names)
	})
}
