package cli

import (
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
)

func TestThePortableKeeperEndsABackgroundCommand(t *testing.T) {
	forEachProvider(t, func(t *testing.T, provider string) {
		w := newWorld(t, cues{"Leave it.": relay(scripted.Shell(longCommand + " >/dev/null 2>&1 & echo started ${DSH_GATEWAY_KEPT:+marked}"))})
		w.Env = append(w.Env, "DSH_GATEWAY_KEEPER=portable")
		w.contains(w.run("run", "-p", provider, fullAccess, "Leave it."), "started marked")
		left, err := w.Processes()
		w.must(err)
		if len(left) > 0 {
			t.Errorf("these outlived the child: %v", left)
		}
	})
}
