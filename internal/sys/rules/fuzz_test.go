package rules

import (
	"path/filepath"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
)

// Nothing in one file of a repository can take back what another file denies.
func FuzzSettings(f *testing.F) {
	f.Add(`{"permissions":{"deny":["Read(!secret)","Edit(//a/**/[!b]*)","Bash(git push:*)"],"ask":["Read(~/x)"]},"sandbox":{"filesystem":{"denyRead":["."],"allowRead":["secret"]},"credentials":{"files":[{"path":"c"}],"envVars":[{"name":"A"}]}}}`, "")
	f.Add("", "default_permissions = 'p'\n[permissions.p]\nextends = 'p'\n[permissions.p.filesystem]\n':workspace_roots' = {secret = 'write', sub = 'deny'}\n[shell_environment_policy]\ninherit = 'core'\nfilters = {'A*' = 'include'}")
	f.Fuzz(func(t *testing.T, claude, codex string) {
		w := newWorld(t, map[string]string{shared: deny("Read(./secret)", "Bash(rm:*)"), local: claude, config: codex})
		set, err := Read(w.spec)
		if err != nil {
			expect.Contains(t, err.Error(), w.root)
		} else if set.Forbids(Denials, w.path("home/app/secret/key"), false) == "" || set.MayForbid("rm a") == "" {
			t.Error("a denial is lost")
		}
	})
}

// A rule that is written for one path covers it, and whatever is below it, whichever characters it has.
func FuzzGlob(f *testing.F) {
	f.Add("/a [b]/*?", `c\d`, "**/[!a]*/**/x")
	f.Fuzz(func(t *testing.T, dir, name, pattern string) {
		target := filepath.Join("/", dir, name)
		if !(Path{glob: newGlob(target, "")}).covers(filepath.Join(target, "below")) {
			t.Errorf("%s does not cover its own path", newGlob(target, ""))
		}
		if rule := (Path{glob: newGlob("/", pattern)}); rule.covers(target) && !rule.covers(filepath.Join(target, "below")) {
			t.Errorf("%s covers a directory, and not what is in it", rule.glob)
		}
	})
}
