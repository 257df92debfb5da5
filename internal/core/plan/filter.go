package plan

import (
	"maps"
	"slices"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

var toolGroups = []driver.ToolGroup{driver.GroupShell, driver.GroupRead, driver.GroupEdit, driver.GroupWeb}

// expand replaces each group by the provider's native names.
func expand(f driver.ToolFilter, provider string, native map[string]driver.ToolGroup) (expanded driver.ToolFilter, err error) {
	if expanded.Allow, err = expandNames(f.Allow, provider, native); err != nil {
		return driver.ToolFilter{}, err
	}
	expanded.Deny, err = expandNames(f.Deny, provider, native)
	return expanded, err
}

func expandNames(names []string, provider string, native map[string]driver.ToolGroup) ([]string, error) {
	if names == nil {
		return nil, nil
	}
	known := slices.Sorted(maps.Keys(native))
	for _, name := range names {
		if !slices.Contains(known, name) && !slices.Contains(toolGroups, driver.ToolGroup(name)) {
			return nil, driver.Errorf(driver.CodeUnsupportedCapability,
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

// HasShell reports whether the filter leaves the child all of its shell.
func (p *Plan) HasShell() bool {
	has := p.Filter.IsZero()
	for name, group := range p.Description.Tools {
		if group == driver.GroupShell {
			if has = p.Filter.Allows(name); !has {
				break
			}
		}
	}
	return has
}
