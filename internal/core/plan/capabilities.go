package plan

import (
	"slices"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/core/task"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// needs pairs each capability with the part of a request that asks for it.
var needs = []struct {
	name     string
	asked    func(task.Request) bool
	declared func(driver.Capabilities) bool
}{
	{"outputSchema", func(r task.Request) bool { return r.Schema != nil }, func(c driver.Capabilities) bool { return c.OutputSchema }},
	{"depthLimit", func(r task.Request) bool { return r.MaxDepth != nil }, func(c driver.Capabilities) bool { return c.DepthLimit }},
	{"toolFilter", func(r task.Request) bool { return !r.ToolFilter.IsZero() }, func(c driver.Capabilities) bool { return c.ToolFilter }},
	{"persona", func(r task.Request) bool { return r.Persona != "" }, func(c driver.Capabilities) bool { return c.Persona }},
	{"model", func(r task.Request) bool { return r.Model != "" }, func(c driver.Capabilities) bool { return c.Model }},
	{"modelProvider", func(r task.Request) bool { return r.ModelProvider != "" }, func(c driver.Capabilities) bool { return c.ModelProvider }},
	{"effort", func(r task.Request) bool { return r.Effort != "" }, func(c driver.Capabilities) bool { return c.Effort }},
	{"maxOutputTokens", func(r task.Request) bool { return r.MaxOutputTokens != 0 }, func(c driver.Capabilities) bool { return c.MaxOutputTokens }},
	{"images", func(r task.Request) bool { return len(r.Images) > 0 }, func(c driver.Capabilities) bool { return c.Images }},
	{"fork", func(r task.Request) bool { return r.Fork != "" }, func(c driver.Capabilities) bool { return c.Fork }},
	{"autoReview", func(r task.Request) bool { return r.AutoReview }, func(c driver.Capabilities) bool { return c.AutoReview }},
	{"continuable", func(r task.Request) bool {
		return r.Mode == task.Continuable || r.WaitForQuota > 0 && r.Mode != task.Workflow
	}, func(c driver.Capabilities) bool { return c.Continuable }},
}

// lacks names what the request asks for and c does not declare.
func lacks(c driver.Capabilities, request task.Request) []string {
	var missing []string
	for _, need := range needs {
		if need.asked(request) && !need.declared(c) {
			missing = append(missing, need.name)
		}
	}
	if level := PermissionFor(c, request); level != driver.ProviderManaged && !slices.Contains(c.Permissions, level) {
		missing = append(missing, "permission "+string(level))
	}
	return missing
}

// PermissionFor returns the level that a request runs at, on a provider that declares c.
func PermissionFor(c driver.Capabilities, request task.Request) driver.Permission {
	switch {
	case request.Permission != "":
		return request.Permission
	case len(c.Permissions) == 0:
		return driver.ProviderManaged
	}
	return driver.ReadOnly
}

// checkCapabilities refuses a request that asks for more than is declared, and
// says which providers have what is missing.
func checkCapabilities(request task.Request, declared driver.Capabilities, settings Settings, env []string) error {
	var gaps []string
	for _, missing := range lacks(declared, request) {
		others := settings.names(func(other Backend) bool {
			return !slices.Contains(lacks(Describe(other, env).Capabilities, request), missing)
		})
		gaps = append(gaps, missing+" (providers that do: "+others+")")
	}
	if gaps == nil {
		return nil
	}
	return driver.Errorf(driver.CodeUnsupportedCapability, "provider %q does not support %s; leave that out, or choose another provider",
		request.Provider, strings.Join(gaps, " or "))
}
