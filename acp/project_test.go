package acp

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
)

func TestSettingsThatAConfinedAgentPlantsAreSetAside(t *testing.T) {
	dir := t.TempDir()
	in := func(name string) string { return filepath.Join(dir, name) }
	expect.NoError(t, os.Mkdir(in("shared"), 0o700), os.Symlink("shared", in(".acme")), os.Symlink("shared", in(".acme.d")), os.Symlink("later", in("acme.toml")))
	c := &confinement{settings: watchSettings(dir, namesOf([]string{"acme"}, []string{"node", "dist/index.js"}))}
	expect.Equal(t, "the settings to guard", len(c.settings.list()), 3)

	expect.NoError(t, os.Remove(in(".acme")), os.Mkdir(in(".acme"), 0o700))
	for _, name := range []string{"later", "acme.json", "acme.go", ".mcp.json"} {
		expect.NoError(t, os.WriteFile(in(name), nil, 0o600))
	}
	expect.Equal(t, "the notices", len(c.setAside()), 4)
	entries, err := os.ReadDir(dir)
	expect.NoError(t, err)
	var left []string
	for _, entry := range entries {
		left = append(left, entry.Name())
	}
	expect.Equal(t, "the files", strings.Join(left, " "), ".acme.d acme.go later shared untrusted-.acme untrusted-.mcp.json untrusted-acme.json untrusted-acme.toml")
}
