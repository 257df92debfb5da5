package rules_test

import (
	"path/filepath"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/rules"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/gittest"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

func TestWhichCommandsARuleMayForbid(t *testing.T) {
	dir := gittest.Dir{T: t, Path: filepath.Join(t.TempDir(), "a [b]")}
	dir.Write(
		"repo/.claude/settings.json", `{"permissions": {"deny": ["Bash(git push:*)", "Bash(terra*)", "Read(test)"], "ask": ["Bash(rm -rf *)"]}}`,
		"repo/.codex/rules/team.rules", `prefix_rule(pattern = ["go", "test"], decision = "allow")`+"\n"+`prefix_rule(pattern = [["curl", "wget"]], decision = "forbidden")`,
		"home/.codex/rules/own.rules", `prefix_rule(pattern=["kubectl", "delete"], decision="prompt")`,
	)
	set, err := rules.Read(driver.Spec{Workspace: dir.Join("repo"), Env: []string{"HOME=" + dir.Join("home")}})
	expect.NoError(t, err)
	for command, want := range map[string]bool{
		"go test ./...": false, "git diff --check": false, "rm stale && make": false,
		"make;git  -C . push": true, "terraform plan": true, "/bin/rm -rf out": true, "x=$(wget a)": true, "kubectl delete pod": true,
	} {
		expect.Equal(t, command, set.MayForbid(command) != "", want)
	}

	dir.Write("repo/.codex/config.toml", "features.shell_tool = false")
	set, err = rules.Read(driver.Spec{Workspace: dir.Join("repo")})
	expect.NoError(t, err)
	expect.Contains(t, set.MayForbid("true"), "shell_tool")
}
