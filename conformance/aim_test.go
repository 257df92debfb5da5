package conformance

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/seam"
)

type wantsLogin struct{ reference }

func (wantsLogin) Open(context.Context, seam.Spec) (seam.Session, error) {
	return nil, errors.New("set the provider's authMethod")
}

func TestAdvice(t *testing.T) {
	ignoresServers := faulty{
		describe: func(d *seam.Description, _ []string) { d.Kind = "acp" },
		spec:     func(s *seam.Spec) { s.Tools = nil },
	}
	for _, test := range []struct {
		check, shell string
		provider     seam.Provider
		want         string
	}{
		{"workspace", "poke", faulty{}, `no tool named "poke"`},
		{"reach", "", wantsLogin{}, "whose authMethod names"},
		{"gateway-tools", "", ignoresServers, "mcpServers"},
	} {
		if got := runCheck(t, Options{ShellTool: test.shell}, test.provider, test.check); !strings.Contains(got.Advice, test.want) {
			t.Errorf("%s: got %s with the advice %q, want %q in it", test.check, got.Status, got.Advice, test.want)
		}
	}
}

func TestOnlyResumingIsSuggestedToABackendThatLacksIt(t *testing.T) {
	modest := faulty{describe: func(d *seam.Description, _ []string) { d.Capabilities = seam.Capabilities{} }}
	for check, want := range map[string]bool{"schema-repair": false, "resume-history": true} {
		if got := runCheck(t, Options{}, modest, check); got.Status != skipped || (got.Advice != "") != want {
			t.Errorf("%s: got %s with the advice %q, want a skip with advice: %v", check, got.Status, got.Advice, want)
		}
	}
}
