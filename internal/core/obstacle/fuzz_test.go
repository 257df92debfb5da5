package obstacle

import (
	"fmt"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// A command's output is the child's to choose, and what is made of it reaches a terminal.
func FuzzFind(f *testing.F) {
	f.Add("touch: cannot touch '/etc/a b': Read-only file system\nsh: line 1: .git/x: Read-only file system\ncat: secret: Permission denied", true)
	f.Add("curl: (6) Could not resolve host\nAPI_KEY is not set", true)
	f.Fuzz(func(t *testing.T, output string, failed bool) {
		limits := Limits{Permission: driver.WorkspaceWrite, Withheld: []string{"API_KEY"}, Workspace: "/top/work", Top: "/top", Rule: func(path string, _ bool) string {
			return map[bool]string{true: "a rule"}[strings.Contains(path, "secret")]
		}}
		kinds := map[string]int{}
		for _, o := range limits.Find(output, failed) {
			kinds[fmt.Sprint(o.Kind)]++
			if kinds[fmt.Sprint(o.Kind)] > maxPerKind || len(o.Subject) > maxSubject+len("…") || !utf8.ValidString(o.Subject+o.Message) || strings.ContainsFunc(o.Message, unicode.IsControl) {
				t.Errorf("it found %+q", o)
			}
		}
		limits.Permission, limits.Withheld = driver.FullAccess, nil
		expect.Equal(t, "the obstacles of a child with no limits", len(limits.Find(output, failed)), 0)
	})
}
