package inprocess

import (
	"context"
	"fmt"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/version"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

func (p provider) Examine(ctx context.Context, spec driver.Spec) (driver.Checkup, error) {
	found := driver.Checkup{Version: version.String(), Tested: version.String()}
	route, err := p.Endpoints.resolve(spec.ModelProvider, spec.Env)
	if err != nil {
		// The provider is ready, so some other endpoint works.
		found.Login = "that of the endpoint which a child inherits or names"
		return found, nil
	}
	s, err := open(ctx, spec, p.Options)
	if err != nil {
		return found, err
	}
	found.Login = fmt.Sprintf("no key, at the endpoint %q", route.name)
	if route.key != "" {
		found.Login = fmt.Sprintf("the key in %s, at the endpoint %q", route.keyVariable, route.name)
	}
	return found, s.Close()
}
