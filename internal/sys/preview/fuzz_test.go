package preview

import (
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
)

// No name or content can make a preview seem to be about other files.
func FuzzRead(f *testing.F) {
	f.Add("a.go", "one\ntwo")
	f.Add("a \"b\"\n", "Delete c\n\n@@")
	f.Fuzz(func(t *testing.T, name, content string) {
		text := Write(name, content) + Replace(name, content, "new", false) + Delete(name, content)
		var actions []Action
		whole := ""
		for _, change := range Read(text) {
			actions, whole = append(actions, change.Action), whole+change.Heading+"\n"+change.Body
			expect.Equal(t, "the path", change.Path, name)
		}
		expect.Equal(t, "the actions", actions, []Action{Writes, Edits, Deletes})
		expect.Equal(t, "the parts together", whole, text)
	})
}
