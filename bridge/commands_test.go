package bridge

import (
	"fmt"
	"testing"
)

func TestReviewCommandReadsOptionsUpToTheFocus(t *testing.T) {
	for input, want := range map[string]string{
		"":                                 `[] "" "" false`,
		"the -p flag":                      `[] "" "the -p flag" false`,
		"-p a  -p b\n--base main the lock": `[a b] "main" "the lock" false`,
		"--base":                           `[] "" "" true`,
		"--staged now":                     `[] "" "" true`,
	} {
		read, err := reviewArgumentsOf(input)
		if got := fmt.Sprintf("%v %q %q %t", read.Providers, read.Base, read.Focus, err != nil); got != want {
			t.Errorf("%q: got %s, want %s", input, got, want)
		}
	}
}
