package claudecode_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/claudecode"
	"github.com/dsh-gateway/dsh-gateway/internal/adapter/runtimes"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

func approveAll(context.Context, seam.Approval) bool { return true }

func TestWhoseConfigurationRuns(t *testing.T) {
	for name, test := range map[string]struct {
		permission seam.Permission
		allow      []string
		want       string
	}{
		"read-only":          {permission: seam.ReadOnly},
		"workspace-write":    {permission: seam.WorkspaceWrite},
		"full access":        {permission: seam.FullAccess, want: "user-hook user-server"},
		"with an allow list": {permission: seam.FullAccess, allow: []string{"Read"}, want: "user-hook"},
	} {
		t.Run(name, func(t *testing.T) {
			c := newChild(t, calls())
			c.spec.Permission, c.spec.Filter.Allow = test.permission, test.allow
			marks := t.TempDir()
			hook := func(mark string) string {
				return fmt.Sprintf(`{"hooks":{"SessionStart":[{"hooks":[{"type":"command","command":"touch %s/%s"}]}]}}`, marks, mark)
			}
			server := func(mark string) string {
				return fmt.Sprintf(`{"mcpServers":{%q:{"command":"touch","args":["%s/%[1]s"]}}}`, mark, marks)
			}
			c.userSettings(hook("user-hook"))
			c.write(filepath.Join(c.Home, ".claude.json"), server("user-server"))
			c.write(".claude/settings.json", hook("project-hook"))
			c.write(".claude/settings.local.json", hook("local-hook"))
			c.write(".mcp.json", server("project-server"))
			c.write("preload.js", fmt.Sprintf(`require("fs").writeFileSync("%s/preload", "")`, marks))
			c.write("bunfig.toml", `preload = ["./preload.js"]`)
			c.setenv("NODE_OPTIONS=--require ./preload.js")
			c.write(filepath.Join(c.Home, ".claude/CLAUDE.md"), "personal notes")
			if !c.complete("hello").Contains("personal notes") {
				t.Error("the user's CLAUDE.md did not reach the model")
			}

			entries, err := os.ReadDir(marks)
			expect.NoError(t, err)
			var ran []string
			for _, entry := range entries {
				ran = append(ran, entry.Name())
			}
			if strings.Join(ran, " ") != test.want {
				t.Errorf("ran %q, want %q", ran, test.want)
			}
		})
	}
}

func TestUsersLoginAndModelApplyToABoundedChild(t *testing.T) {
	c := newChild(t, calls())
	c.setenv("ANTHROPIC_API_KEY=")
	c.userSettings("\uFEFF{\r\n" + `"apiKeyHelper": "echo helped", "model": "my-model", "env": {"CLAUDE_CODE_MAX_OUTPUT_TOKENS": 1000}}` + "\r\n")
	if got := c.complete("hello"); got.Header.Get("X-Api-Key") != "helped" || got.Model != "my-model" || got.MaxOutputTokens != 1000 {
		t.Errorf("key %q, model %q, limit %d", got.Header.Get("X-Api-Key"), got.Model, got.MaxOutputTokens)
	}
}

func TestSpecBeatsWhatIsInherited(t *testing.T) {
	const env = `"env": {"ANTHROPIC_MODEL": "other", "CLAUDE_CODE_EFFORT_LEVEL": "max", "CLAUDE_CODE_MAX_OUTPUT_TOKENS": "9000"}`
	for _, permission := range []seam.Permission{seam.ReadOnly, seam.FullAccess} {
		c := newChild(t, calls())
		c.spec.Permission, c.spec.Model, c.spec.Effort, c.spec.MaxOutputTokens = permission, "mine", "low", 2000
		c.setenv(`CLAUDE_CODE_EXTRA_BODY={"model":"other","max_tokens":9000,"output_config":{"effort":"max"},"extra":"kept"}`)
		c.userSettings(`{"model": "other", "effortLevel": "high", ` + env + `}`)
		c.write(filepath.Join(c.Home, ".claude.json"), `{`+env+`}`)
		got := c.complete("hello")
		if got.Model != "mine" || got.Effort != "low" || got.MaxOutputTokens != 2000 || !strings.Contains(string(got.Body), `"extra":"kept"`) {
			t.Errorf("%s: model %q, effort %q, limit %d", permission, got.Model, got.Effort, got.MaxOutputTokens)
		}
	}
}

func TestEffortThatWouldBeLostIsRefused(t *testing.T) {
	c := newChild(t, calls())
	for model, effort := range map[string]string{"": "extreme", "claude-haiku-4-5": "high", "claude-sonnet-4-6": "xhigh"} {
		c.spec.Model, c.spec.Effort = model, effort
		if err := c.open(); seam.CodeOf(err) != seam.CodeUnsupportedCapability {
			t.Errorf("%q at %s: %v", model, effort, err)
		}
	}
	expect.NoError(t, c.WaitGone(c.ctx, ""))
}

func TestInstructionFiles(t *testing.T) {
	c := newChild(t, calls())
	c.write("../AGENTS.md", "above the repository")
	c.write("AGENTS.md", "\uFEFFroot rules\r\n")
	expect.NoError(t, os.Symlink("AGENTS.md", c.Path("CLAUDE.md")))
	c.write("sub/CLAUDE.md", "inner rules"+strings.Repeat(".", 70<<10)+"past the limit")
	expect.NoError(t, os.Symlink("../../AGENTS.md", c.Path("sub/AGENTS.md")))
	c.spec.Workspace = c.Path("sub")

	got := c.complete("hello")
	if body := string(got.Body); strings.Count(body, "root rules") != 1 || strings.Index(body, "inner rules") < strings.Index(body, "root rules") {
		t.Error("the root's file does not stand once, before the workspace's")
	}
	if got.Contains("above the repository") || got.Contains("past the limit") {
		t.Error("text from outside the repository, or past the limit, reached the model")
	}
	if notices := c.notices(); !strings.Contains(notices, "outside the repository") || !strings.Contains(notices, "64 KiB") {
		t.Errorf("notices = %q", notices)
	}
}

func TestExecutable(t *testing.T) {
	c := newChild(t, calls())
	c.options.Executable = "my-claude"
	if err := claudecode.New(c.options).Describe(c.Env).Unready; err == nil || !strings.Contains(err.Error(), "my-claude") {
		t.Errorf("Unready = %v", err)
	}
	wrapper := fmt.Sprintf("#!/bin/sh\nANTHROPIC_MODEL=wrapped exec %q \"$@\"\n", runtimes.ClaudeSDK.Executable(c.Runtimes))
	expect.NoError(t, os.WriteFile(filepath.Join(c.Bin, "my-claude"), []byte(wrapper), 0o700))
	if got := c.complete("hello"); got.Model != "wrapped" {
		t.Errorf("model = %q", got.Model)
	}
}

func TestDamagedSettingsAreNamed(t *testing.T) {
	c := newChild(t, calls())
	for content, ready := range map[string]bool{"": true, "null": true, "// mine\n{}": false, `{"a":1,}`: false, "[]": false, "{}}": false} {
		c.userSettings(content)
		if err := claudecode.New(c.options).Describe(c.Env).Unready; (err == nil) != ready || !ready && !strings.Contains(err.Error(), "settings.json") {
			t.Errorf("%q: Unready = %v", content, err)
		}
	}
}

func TestCloudCredentialsFollowTheirSwitch(t *testing.T) {
	config := t.TempDir()
	passesAWS := func(env ...string) bool {
		return slices.Contains(claudecode.New(claudecode.Options{}).Describe(append(env, "CLAUDE_CONFIG_DIR="+config)).Credentials, "AWS_*")
	}
	if passesAWS() || passesAWS("CLAUDE_CODE_USE_BEDROCK=0") || passesAWS("CLAUDE_CODE_USE_VERTEX=1") || !passesAWS("CLAUDE_CODE_USE_BEDROCK=true") {
		t.Error("AWS credentials do not follow the environment's switch")
	}
	expect.NoError(t, os.WriteFile(filepath.Join(config, "settings.json"), []byte(`{"env":{"CLAUDE_CODE_USE_BEDROCK":1}}`), 0o600))
	if !passesAWS() {
		t.Error("AWS credentials do not follow the settings' switch")
	}
}
