package agentfile

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/tomlfile"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// parseTOML reads Codex's format, which may hold any of its settings.
func parseTOML(text string) (a Agent, _ error) {
	var file struct {
		Name         string
		Instructions string `toml:"developer_instructions"`
		Model        string
		Effort       string            `toml:"model_reasoning_effort"`
		Sandbox      driver.Permission `toml:"sandbox_mode"`
		WebSearch    string            `toml:"web_search"`
		Features     struct {
			Shell *bool `toml:"shell_tool"`
		}
		// These are for pickers.
		Description string
		Nicknames   []string `toml:"nickname_candidates"`
	}
	meta, err := tomlfile.Decode(text, &file)
	if a.Name = file.Name; err != nil {
		return a, err
	}
	if !slices.Contains([]driver.Permission{"", driver.ReadOnly, driver.WorkspaceWrite, driver.FullAccess}, file.Sandbox) {
		return a, fmt.Errorf("sandbox_mode must be read-only, workspace-write or danger-full-access, not %q", file.Sandbox)
	}
	a.Persona, a.Model, a.Effort, a.Permission = strings.TrimSpace(file.Instructions), file.Model, file.Effort, file.Sandbox
	if shell := file.Features.Shell; shell != nil && !*shell {
		a.Deny = append(a.Deny, Tool{Group: driver.GroupShell})
	}
	if file.WebSearch == "disabled" {
		a.Deny = append(a.Deny, Tool{Group: driver.GroupWeb})
	} else if file.WebSearch != "" {
		a.LeftOut = append(a.LeftOut, "web_search")
	}
	if meta.IsDefined("model_provider") && a.Model != "" { // A model belongs to its endpoint.
		a.Model, a.LeftOut = "", append(a.LeftOut, "model")
	}
	for _, key := range meta.Undecoded() {
		if !slices.Contains(a.LeftOut, key[0]) {
			a.LeftOut = append(a.LeftOut, key[0])
		}
	}
	return a, nil
}
