package bridge

import (
	"cmp"

	"github.com/dsh-gateway/dsh-gateway/seam"
)

// within returns the caller as these rows and its host's roots bound it. The seam judges.
// commands are those that a row gives the child to be started.
func (p place) within(commands []string, rows ...row) *seam.Caller {
	bounds := seam.Bounds{Permissions: map[string]seam.Permission{}, Roots: p.roots, Commands: commands}
	allow := func(provider string, widest seam.Permission) {
		if other, named := bounds.Permissions[provider]; !named || other.Within(widest) {
			bounds.Permissions[provider] = widest
		}
	}
	for _, r := range rows {
		for _, provider := range append([]string{r.provider.Name}, r.request.Fallback...) {
			allow(provider, r.maxPermission)
		}
		if !r.provider.Unprobed && len(r.provider.Capabilities.Permissions) == 0 {
			allow(r.provider.Name, seam.ProviderManaged)
		}
	}
	return p.Within(bounds)
}

// bounded acts as the caller that today's rows allow. If the configuration is broken
// there are none, which leaves a host work that only reads, and a child its own permission.
func bounded[T any](c call, act func(*seam.Caller) (T, error)) (T, error) {
	rows, broken := c.gateway.rows(c.offered())
	if broken != nil && c.ofChild {
		return act(c.Caller)
	}
	value, err := act(c.within(nil, rows...))
	if seam.CodeOf(err) == seam.CodeUnauthorized {
		err = cmp.Or(broken, err)
	}
	return value, err
}
