package tomlfile

import (
	"fmt"
	"strings"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
)

func TestNesting(t *testing.T) {
	for _, deep := range []string{"a = " + strings.Repeat("[", 99), strings.Repeat(`"a".`, 99) + "a = 1", "b = '''#'''\n[" + strings.Repeat("a.", 99) + "a]"} {
		_, err := Decode(deep, new(any))
		expect.Contains(t, fmt.Sprint(err), "more than 16 levels")
	}
	marks := strings.Repeat("[.", 99)
	for _, flat := range []string{`a = "\"%s"`, "a = '%s'", "# %s", "a = \"\"\"\n\"%s\\\n\"\"\"\"", "a = '''\n%s\n'''", "a = [" + strings.Repeat("1.5,", 99) + "] # %s"} {
		_, err := Decode(fmt.Sprintf(flat, marks), new(any))
		expect.NoError(t, err)
	}
}
