package sdkrpc

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/adapter/runtimes"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

func (p pinnedProvider) Examine(ctx context.Context, spec driver.Spec) (driver.Checkup, error) {
	opened, err := p.Open(ctx, spec)
	if err != nil {
		return driver.Checkup{}, err
	}
	_ = opened.Close() // It has saved nothing.
	s := opened.(*pinnedSession)
	found := driver.Checkup{Version: strings.TrimPrefix(s.conversation.Runtime, "dsh "), Tested: runtimes.Dsh.Version}

	// dsh looks for its key only when it makes a request, so these are the places.
	places := slices.DeleteFunc(credentials(spec.Env), func(name string) bool { return environ.Get(spec.Env, name) == "" })
	home, err := dshHome(spec.Env)
	for _, name := range []string{".credentials.yaml", ".env"} {
		if _, err := os.Stat(filepath.Join(home, name)); err == nil {
			places = append(places, filepath.Join(home, name))
		}
	}
	switch provider := s.route.Provider; {
	case len(places) > 0:
		found.Login = fmt.Sprintf("the key in %s, at the model provider %q", strings.Join(places, " or "), provider)
	case provider == defaultModelProvider:
		found.NoLogin = "dsh has no key; set " + keyVariable
	default:
		found.Login = fmt.Sprintf("the model provider %q, as dsh's settings define it", provider)
	}
	return found, err
}
