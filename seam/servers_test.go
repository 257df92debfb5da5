package seam

import (
	"context"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
)

func TestAChildPassesOnOnlyTheServersThatItHas(t *testing.T) {
	r := newRig(t, obedient)
	with := func(servers ...string) Request { return withDefaults(Request{MCPServers: servers}) }
	_, err := r.Start(t.Context(), with("docs"))
	refused(t, err, CodeUnsupportedCapability, "mcpServers")

	given := make(chan []string, 2)
	r.fake.userServers, r.fake.open = true, func(_ context.Context, spec Spec) error { given <- spec.UserServers; return nil }
	parent := r.as(r.start(r.Caller, with("docs", "db")))
	r.start(parent, with("docs"))
	expect.Equal(t, "the servers of each", [][]string{<-given, <-given}, [][]string{{"docs", "db"}, {"docs"}})
	_, err = parent.Start(t.Context(), with("mail"))
	refused(t, err, CodeUnauthorized, `"mail"`)
}
