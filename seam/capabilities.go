package seam

import (
	"slices"
	"strings"
)

// needs pairs each capability with the part of a request that asks for it.
var needs = []struct {
	name     string
	asked    func(Request) bool
	declared func(Capabilities) bool
}{
	{"outputSchema", func(r Request) bool { return r.Schema != nil }, func(c Capabilities) bool { return c.OutputSchema }},
	{"depthLimit", func(r Request) bool { return r.MaxDepth != nil }, func(c Capabilities) bool { return c.DepthLimit }},
	{"toolFilter", func(r Request) bool { return !r.ToolFilter.IsZero() }, func(c Capabilities) bool { return c.ToolFilter }},
	{"persona", func(r Request) bool { return r.Persona != "" }, func(c Capabilities) bool { return c.Persona }},
	{"model", func(r Request) bool { return r.Model != "" }, func(c Capabilities) bool { return c.Model }},
	{"modelProvider", func(r Request) bool { return r.ModelProvider != "" }, func(c Capabilities) bool { return c.ModelProvider }},
	{"effort", func(r Request) bool { return r.Effort != "" }, func(c Capabilities) bool { return c.Effort }},
	{"maxOutputTokens", func(r Request) bool { return r.MaxOutputTokens != 0 }, func(c Capabilities) bool { return c.MaxOutputTokens }},
	{"images", func(r Request) bool { return len(r.Images) > 0 }, func(c Capabilities) bool { return c.Images }},
	{"fork", func(r Request) bool { return r.Fork != "" }, func(c Capabilities) bool { return c.Fork }},
	{"autoReview", func(r Request) bool { return r.AutoReview }, func(c Capabilities) bool { return c.AutoReview }},
	{"continuable", func(r Request) bool { return r.Mode == Continuable }, func(c Capabilities) bool { return c.Continuable }},
}

// lacks names what the request asks for and c does not declare.
func (c Capabilities) lacks(request Request) []string {
	var missing []string
	for _, need := range needs {
		if need.asked(request) && !need.declared(c) {
			missing = append(missing, need.name)
		}
	}
	if level := c.permissionFor(request); level != ProviderManaged && !slices.Contains(c.Permissions, level) {
		missing = append(missing, "permission "+string(level))
	}
	return missing
}

func (c Capabilities) permissionFor(request Request) Permission {
	switch {
	case request.Permission != "":
		return request.Permission
	case len(c.Permissions) == 0:
		return ProviderManaged
	}
	return ReadOnly
}

// checkCapabilities refuses a request that asks for more than is declared, and
// says which providers have what is missing.
func checkCapabilities(request Request, declared Capabilities, settings Settings, env []string) error {
	var gaps []string
	for _, missing := range declared.lacks(request) {
		others := settings.names(func(other Backend) bool {
			return !slices.Contains(other.describe(env).Capabilities.lacks(request), missing)
		})
		gaps = append(gaps, missing+" (providers that do: "+others+")")
	}
	if gaps == nil {
		return nil
	}
	return Errorf(CodeUnsupportedCapability, "provider %q does not support %s; leave that out, or choose another provider",
		request.Provider, strings.Join(gaps, " or "))
}
