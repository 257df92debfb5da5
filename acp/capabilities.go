package acp

import (
	"fmt"
	"maps"
	"slices"

	"github.com/dsh-gateway/dsh-gateway/acp/internal/protocol"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

var permissionLevels = []driver.Permission{driver.ReadOnly, driver.WorkspaceWrite, driver.FullAccess}

// A backing says what a row's claim to a capability rests on.
type backing int

const (
	byNothing   backing = iota // ACP has no way to ask for it
	byHandshake                // ACP forbids asking an agent that does not offer it
	byClaim                    // the handshake may miss it, as with an effort that only some models take
)

type claimable struct {
	declared *bool
	backing  backing
}

func claimables(c *driver.Capabilities) map[string]claimable {
	return map[string]claimable{
		"outputSchema": {&c.OutputSchema, byClaim}, "depthLimit": {&c.DepthLimit, byClaim},
		"model": {&c.Model, byClaim}, "effort": {&c.Effort, byClaim}, "fork": {&c.Fork, byClaim},

		"persona": {&c.Persona, byHandshake}, "images": {&c.Images, byHandshake},
		"continuable": {&c.Continuable, byHandshake}, "steer": {&c.Steer, byHandshake},

		"toolFilter": {&c.ToolFilter, byNothing}, "modelProvider": {&c.ModelProvider, byNothing},
		"maxOutputTokens":       {&c.MaxOutputTokens, byNothing},
		"inheritsParentContext": {&c.InheritsParentContext, byNothing},
	}
}

// checkClaims finds the claims that are wrong whatever the agent says.
func (p *provider) checkClaims() error {
	known := claimables(new(driver.Capabilities))
	for _, name := range slices.Sorted(maps.Keys(p.options.Capabilities)) {
		switch c, ok := known[name]; {
		case !ok:
			return fmt.Errorf("capabilities has the unknown name %q; the names are %s", name, listKeys(known))
		case c.backing == byNothing && p.options.Capabilities[name]:
			return fmt.Errorf("capabilities claims %s, which ACP has no way to ask for; remove the claim", name)
		}
	}
	for level := range p.options.Modes {
		if !slices.Contains(permissionLevels, level) {
			return fmt.Errorf("modes has the unknown level %q; the levels are %v", level, permissionLevels)
		}
	}
	return nil
}

// capabilities returns what the agent offers, as amended by the row.
func (p *provider) capabilities(known profile) (driver.Capabilities, error) {
	offered := known.Handshake.AgentCapabilities
	c := driver.Capabilities{
		OutputSchema: true, // Every agent must take a stdio MCP server.
		Fork:         true, // The seam gives the source's turns as text.
		Persona:      offered.Session.SystemPrompt != nil,
		Model:        known.Model,
		Effort:       known.Effort,
		Images:       offered.Prompt.Image,
		Continuable:  offered.LoadSession || offered.Session.Resume != nil,
		Steer:        known.Handshake.Meta.Steering.Supported,
	}
	modes := p.modes(known.Handshake)
	c.Permissions = slices.DeleteFunc(slices.Clone(permissionLevels), func(level driver.Permission) bool { return modes[level] == "" && !p.options.Confine })
	if err := p.checkClaims(); err != nil {
		return c, err
	}
	for _, level := range permissionLevels {
		if mode := p.options.Modes[level]; mode != "" && !slices.Contains(known.Modes, mode) {
			return c, fmt.Errorf("modes maps %s to %q, which the agent lacks; correct or remove it (the agent's modes are %q)", level, mode, known.Modes)
		}
	}
	for name, capability := range claimables(&c) {
		claim, stated := p.options.Capabilities[name]
		if claim && !*capability.declared && capability.backing == byHandshake {
			return c, fmt.Errorf("capabilities claims %s, which the agent does not offer; remove the claim", name)
		}
		if stated {
			*capability.declared = claim
		}
	}
	return c, nil
}

// modes maps each level to the mode that enforces it.
func (p *provider) modes(handshake protocol.InitializeResponse) map[driver.Permission]string {
	modes := map[driver.Permission]string{}
	for _, level := range handshake.Meta.Gateway.Permissions {
		modes[level] = string(level)
	}
	maps.Copy(modes, p.preset.modes)
	maps.Copy(modes, p.options.Modes)
	return modes
}
