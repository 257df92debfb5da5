package workflow

import (
	"testing"
	"unicode/utf8"

	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
)

// A job is stored as a message, from which every later pass reads it.
func FuzzOrders(f *testing.F) {
	f.Add("// a\nreturn 1", "{\"a\":\n[1]}", "review*=a=codex")
	f.Fuzz(func(t *testing.T, text, args, routed string) {
		var job Job
		job.Script.Text, job.Args = text, []byte(args)
		if route, err := ParseRoute(routed); err == nil && utf8.ValidString(routed) {
			if job.Routes = append(job.Routes, route); !route.compile().MatchString(route.Pattern) {
				t.Errorf("%+v does not match its own pattern", route)
			}
		}
		if job.validate() != nil {
			return
		}
		read, err := parseOrders(job.orders())
		expect.NoError(t, err)
		expect.Equal(t, "the script", read.Script.Text, text)
		expect.Equal(t, "the orders, written again", read.orders(), job.orders())
	})
}
