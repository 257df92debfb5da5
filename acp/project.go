package acp

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// projectSettings are the files at the top of a workspace that an agent would load when
// the user runs it there. A sandbox can guard those that exist, but not a name that is free.
type projectSettings struct {
	workspace string
	names     names
	// known says where each led at the start. The sandbox guards what a link leads to, and not the link.
	known map[string]string
}

func watchSettings(workspace string, names names) *projectSettings {
	p := &projectSettings{workspace: workspace, names: names, known: map[string]string{}}
	for _, path := range p.list() {
		p.known[path] = destination(path)
	}
	return p
}

// destination is empty for a link that leads nowhere.
func destination(path string) string {
	resolved, _ := filepath.EvalSymlinks(path)
	return resolved
}

func (p *projectSettings) list() (found []string) {
	entries, _ := os.ReadDir(p.workspace) // Nothing is loaded from one that cannot be read.
	for _, entry := range entries {
		name := strings.ToLower(entry.Name())
		hidden, settings := name[0] == '.', slices.Contains([]string{".json", ".jsonc", ".toml", ".yaml", ".yml"}, filepath.Ext(name))
		if (hidden || settings) && p.names.matchInProject(name) {
			found = append(found, filepath.Join(p.workspace, entry.Name()))
		}
	}
	return found
}

// setAside renames those that have appeared or lead elsewhere, and says so.
func (c *confinement) setAside() (notices []string) {
	if c == nil || c.settings == nil {
		return nil
	}
	for _, path := range c.settings.list() {
		if former, known := c.settings.known[path]; known && former == destination(path) {
			continue
		}
		aside := filepath.Join(filepath.Dir(path), "untrusted-"+filepath.Base(path))
		if exists(aside) {
			aside += fmt.Sprint("-", time.Now().UnixNano())
		}
		outcome := fmt.Sprintf("It is now %q; read it before you rename it back.", filepath.Base(aside))
		if err := os.Rename(path, aside); err != nil {
			outcome = fmt.Sprintf("It could not be set aside (%v); read it before you do.", err)
		}
		notices = append(notices, fmt.Sprintf("%q appeared while the agent was confined, and would be loaded if you ran the agent there. %s", path, outcome))
	}
	return notices
}
