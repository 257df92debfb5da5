package plan

import (
	"slices"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/core/task"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// lacks names what the request asks for and the provider does not declare.
func lacks(provider driver.Description, r task.Request) (missing []string) {
	can := provider.Capabilities
	level := PermissionFor(can, r)
	for _, need := range []struct {
		name            string
		asked, declared bool
	}{
		{"outputSchema", r.Schema != nil, can.OutputSchema},
		{"depthLimit", r.MaxDepth != nil, can.DepthLimit},
		{"toolFilter", !r.ToolFilter.IsZero(), can.ToolFilter},
		{"persona", r.Persona != "", can.Persona},
		{"model", r.Model != "", can.Model},
		{"modelProvider", r.ModelProvider != "", can.ModelProvider},
		{"effort", r.Effort != "", can.Effort},
		{"maxOutputTokens", r.MaxOutputTokens != 0, can.MaxOutputTokens},
		{"images", len(r.Images) > 0, can.Images},
		{"fork", r.Fork != "", can.Fork},
		{"autoReview", r.AutoReview, can.AutoReview},
		{"continuable", r.Mode == task.Continuable || r.WaitForQuota > 0 && r.Mode != task.Workflow, can.Continuable},
		{"permission " + string(level), level != driver.ProviderManaged, slices.Contains(can.Permissions, level)},
		{"mcpServers", len(r.MCPServers) > 0, provider.UserServers},
		{"addDirs", len(r.AddDirs) > 0 && level == driver.WorkspaceWrite, provider.AddDirs},
	} {
		if need.asked && !need.declared {
			missing = append(missing, need.name)
		}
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
func checkCapabilities(request task.Request, provider driver.Description, settings Settings, env []string) error {
	var gaps []string
	for _, missing := range lacks(provider, request) {
		others := settings.names(func(other Backend) bool {
			return !slices.Contains(lacks(Describe(other, env), request), missing)
		})
		gaps = append(gaps, missing+" (providers that do: "+others+")")
	}
	if gaps == nil {
		return nil
	}
	return driver.Errorf(driver.CodeUnsupportedCapability, "provider %q does not support %s; leave that out, or choose another provider",
		request.Provider, strings.Join(gaps, " or "))
}
