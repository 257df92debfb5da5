package bridge

import (
	"cmp"

	"github.com/dsh-gateway/dsh-gateway/seam"
)

// within returns the caller as these rows and its host's roots bound it. The seam judges.
func (p place) within(rows ...row) *seam.Caller {
	bounds := seam.Bounds{Permissions: map[string]seam.Permission{}, Roots: p.roots}
	for _, r := range rows {
		widest := r.maxPermission
		if !r.provider.Unprobed && len(r.provider.Capabilities.Permissions) == 0 {
			widest = seam.ProviderManaged
		}
		for _, provider := range append([]string{r.provider.Name}, r.request.Fallback...) {
			if other, named := bounds.Permissions[provider]; !named || other.Within(widest) {
				bounds.Permissions[provider] = widest
			}
		}
	}
	return p.Within(bounds)
}

// bounded acts as the caller that today's rows allow. If the configuration is broken
// there are none, which still leaves work that only reads.
func bounded[T any](c call, act func(*seam.Caller) (T, error)) (T, error) {
	rows, broken := c.gateway.rows(c.offer)
	value, err := act(c.within(rows...))
	if seam.CodeOf(err) == seam.CodeUnauthorized {
		err = cmp.Or(broken, err)
	}
	return value, err
}
