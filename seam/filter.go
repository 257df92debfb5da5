package seam

import (
	"maps"
	"slices"
	"strings"
)

// A ToolGroup is a portable name for the native tools that do one kind of work.
type ToolGroup string

// The groups that every provider's tools are sorted into.
const (
	GroupShell ToolGroup = "shell"
	GroupRead  ToolGroup = "read"
	GroupEdit  ToolGroup = "edit"
	GroupWeb   ToolGroup = "web"
)

var toolGroups = []ToolGroup{GroupShell, GroupRead, GroupEdit, GroupWeb}

// A ToolFilter takes tools away from a child, by group or by native name. A
// filtered tool is neither offered nor callable. A filter is not a sandbox: a
// shell can read and edit too.
type ToolFilter struct {
	// Allow, unless it is nil, lists the only tools that are left.
	Allow []string `json:"allow,omitzero"`
	// Deny removes tools, even ones in Allow.
	Deny []string `json:"deny,omitempty"`
}

// Allows reports whether the filter leaves the tool with exactly this name.
func (f ToolFilter) Allows(name string) bool {
	return (f.Allow == nil || slices.Contains(f.Allow, name)) && !slices.Contains(f.Deny, name)
}

// IsZero reports whether the filter leaves every tool.
func (f ToolFilter) IsZero() bool { return f.Allow == nil && len(f.Deny) == 0 }

// expand replaces each group by the provider's native names.
func (f ToolFilter) expand(provider string, native map[string]ToolGroup) (expanded ToolFilter, err error) {
	if expanded.Allow, err = expandNames(f.Allow, provider, native); err != nil {
		return ToolFilter{}, err
	}
	expanded.Deny, err = expandNames(f.Deny, provider, native)
	return expanded, err
}

func expandNames(names []string, provider string, native map[string]ToolGroup) ([]string, error) {
	if names == nil {
		return nil, nil
	}
	known := slices.Sorted(maps.Keys(native))
	for _, name := range names {
		if !slices.Contains(known, name) && !slices.Contains(toolGroups, ToolGroup(name)) {
			return nil, Errorf(CodeUnsupportedCapability,
				"provider %q has no tool %q to filter; name a group (shell, read, edit, web) or one of its tools (%s)",
				provider, name, strings.Join(known, ", "))
		}
	}
	expanded := []string{}
	for _, tool := range known {
		if slices.Contains(names, tool) || slices.Contains(names, string(native[tool])) {
			expanded = append(expanded, tool)
		}
	}
	return expanded, nil
}
