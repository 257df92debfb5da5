package remote

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/mirror"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/rules"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

func TestNoticesGoByTheFileThatHasTheRule(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	expect.NoError(t, err)
	home, checkout := dir+"/home", dir+"/app"
	for file, rule := range map[string]string{
		home + "/.claude/settings.json":           "Bash(cat " + checkout + "/a)",
		checkout + "/.claude/settings.json":       "Bash(rm settings.local.json)",
		checkout + "/.claude/settings.local.json": "Bash(git push)",
	} {
		expect.NoError(t, os.MkdirAll(filepath.Dir(file), 0o700))
		expect.NoError(t, os.WriteFile(file, []byte(`{"permissions": {"deny": ["`+rule+`"]}}`), 0o600))
	}
	set, err := rules.Read(driver.Spec{Workspace: checkout, Env: []string{"HOME=" + home}})
	expect.NoError(t, err)
	notices := (&farCopy{source: &mirror.Source{Top: checkout}, home: checkout, rules: set}).notices()
	expect.Equal(t, "notices", len(notices), 2)
	expect.Contains(t, strings.Join(notices, "\n"), home+"/.claude/settings.json", "git push")
}
