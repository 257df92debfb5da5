package protocol

import (
	"strings"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
)

func FuzzRebase(f *testing.F) {
	f.Add(`See /far/copy/a.go, "\n/far/copy" and /far/copy2 or /x/far/copy.`)
	f.Fuzz(func(t *testing.T, text string) {
		const far, near = "/far/copy", "/near/project"
		expect.Equal(t, "the text, rebased on the same place", Rebase(text, far, far, "/", ""), text)
		if !strings.Contains(text, near) {
			expect.Equal(t, "the text, there and back", Rebase(Rebase(text, near, far), far, near), text)
		}
		if own := Rebase(text+" "+far+"/a", near, far); !strings.HasSuffix(own, " "+near+"/a") {
			t.Errorf("a path is left in %q", own)
		}
	})
}
