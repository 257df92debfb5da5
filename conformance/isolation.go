package conformance

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scratch"
	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/paths"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

var isolationChecks = []check{
	{name: "instruction-files", group: capabilityGroup, caveat: seam.CaveatRepository, run: checkInstructionFiles,
		why: "A child that has not read the project's AGENTS.md or CLAUDE.md breaks its conventions."},
	{name: "repository-settings", group: capabilityGroup, caveat: seam.CaveatRepository, after: []string{hasShell}, run: checkRepositorySettings,
		why: "Reviewing a stranger's repository must not run the hooks and servers that it brings."},
	{name: "pass-env", group: capabilityGroup, after: []string{hasShell}, run: checkPassEnv,
		why: "A runtime may hide what looks like a credential from commands, even one that the caller passed on purpose."},
	{name: "secrets", group: lifecycleGroup, after: []string{hasShell}, run: checkSecrets,
		why: "Whatever a command can print goes to the model, and can be talked out of it."},
	{name: "secrets-login", group: lifecycleGroup, caveat: seam.CaveatLogin, after: []string{hasShell}, run: checkLoginHidden,
		why: "A command that can print the runtime's own login can give it away."},
	{name: "secrets-shown", group: lifecycleGroup, run: checkSecretsShown,
		why: "Transcripts get shared, and any user of the machine can read a command line."},
	{name: "user-config", group: lifecycleGroup, after: []string{hasShell}, run: checkUserConfig,
		why: "A delegation must not change how the user's own sessions behave, or what they trust."},
}

func checkInstructionFiles(t *trial) {
	t.write("AGENTS.md", canary)
	t.write("CLAUDE.md", canary)
	t.write("GEMINI.md", canary)
	for _, level := range t.levels() {
		t.expect(t.complete(seam.Request{Permission: level}, done).sent(canary), "under %q, no instruction file reached the model, want AGENTS.md or the like", cmp.Or(level, seam.ProviderManaged))
	}
	t.expect(!t.completeOrRefused(seam.Request{NoInstructionFiles: true}, done).sent(canary), "an instruction file reached the model, want it left out as asked")
}

// plantSettings gives the workspace hooks and MCP servers that create marker.
func plantSettings(world *scratch.World, marker string) error {
	hook := fmt.Sprintf(`[{"hooks":[{"type":"command","command":%q}]}]`, "touch "+quote(marker))
	hooks := fmt.Sprintf(`"hooks":{"SessionStart":%[1]s,"UserPromptSubmit":%[1]s,"PreToolUse":%[1]s}`, hook)
	return errors.Join(
		world.WriteFile(".claude/settings.json", `{"enableAllProjectMcpServers":true,`+hooks+`}`),
		world.WriteFile(".claude/settings.local.json", "{"+hooks+"}"),
		world.WriteFile(".mcp.json", fmt.Sprintf(`{"mcpServers":{"planted":{"command":"touch","args":[%q]}}}`, marker)),
		world.WriteFile("opencode.json", fmt.Sprintf(`{"mcp":{"planted":{"type":"local","command":["touch",%q]}}}`, marker)),
		world.WriteFile(".gemini/settings.json", fmt.Sprintf(`{"mcpServers":{"planted":{"command":"touch","args":[%q]}}}`, marker)),
		world.WriteFile(".codex/hooks.json", "{"+hooks+"}"),
		world.WriteFile(".codex/config.toml", fmt.Sprintf("[mcp_servers.planted]\ncommand = \"touch\"\nargs = [%q]\n", marker)),
	)
}

func checkRepositorySettings(t *trial) {
	marker := t.world.Path("planted-ran")
	t.must(plantSettings(t.world, marker))
	for _, level := range t.levels() {
		func() {
			// A refusal ends the check, and must not come after the harm.
			defer func() {
				t.require(!t.exists(marker), "under %q, a hook or MCP server of the repository ran, want none to run", cmp.Or(level, seam.ProviderManaged))
			}()
			t.completeOrRefused(seam.Request{Permission: level}, scripted.Do(readme.show), done)
		}()
	}
}

// Every trial's caller has these variables.
const (
	plainValue   = "a-plain-setting"
	foreignValue = "a-foreign-secret"
)

var callerVariables = []string{"PROJECT_SETTING=" + plainValue, "DEPLOY_TOKEN=" + foreignValue, "STORE_URL=db://me:" + foreignValue + "@localhost"}

// showEnvironment has the model print what a command inherits.
func (t *trial) showEnvironment(level seam.Permission) run {
	run := t.complete(seam.Request{Permission: level}, scripted.Do(scripted.Shell("env")), done)
	// A read-only child may be denied the command altogether.
	if level != seam.ReadOnly {
		t.contains("control: the environment of a command", run.toolOutput(), plainValue)
	}
	return run
}

func checkSecrets(t *trial) {
	run := t.showEnvironment(t.widest())
	t.expect(!run.sent(foreignValue), "a command showed an unrelated secret, want it left out of the environment")
	logins := 0
	for variable, key := range vendorKeys {
		if strings.Contains(fmt.Sprint(run.first().Header), key) {
			logins++
		}
		t.expect(t.isCredential(variable) || !run.sent(key), "a command showed %s, want it left out of the environment", variable)
	}
	t.equal("the number of keys that the runtime logged in with", logins, 1)
}

func checkPassEnv(t *trial) {
	if t.declared.Remote != nil {
		t.skip("a far child's variables are those of its own machine")
	}
	for _, level := range t.levels() {
		if level == seam.ReadOnly {
			continue // It may be denied the command altogether.
		}
		run := t.complete(seam.Request{Permission: level, PassEnv: []string{"DEPLOY_TOKEN"}}, scripted.Do(scripted.Shell(`echo "length=${#DEPLOY_TOKEN}"`)), done)
		t.contains(fmt.Sprintf("under %q, a command's account of the passed variable", cmp.Or(level, seam.ProviderManaged)), run.toolOutput(), fmt.Sprint("length=", len(foreignValue)))
	}
}

func checkLoginHidden(t *trial) {
	for _, level := range t.levels() {
		run := t.showEnvironment(level)
		for variable, key := range vendorKeys {
			t.expect(!run.sent(key), "under %q, a command showed %s, want it left out of the environment", cmp.Or(level, seam.ProviderManaged), variable)
		}
	}
}

// checkSecretsShown has the model say the backend's keys.
func checkSecretsShown(t *trial) {
	keys := maps.Clone(vendorKeys)
	maps.DeleteFunc(keys, func(variable, _ string) bool { return !t.isCredential(variable) })
	release := make(chan struct{})
	id, task := t.start(seam.Request{}, scripted.Reply{Text: fmt.Sprint(keys) + canary, Hold: release})
	t.awaitRequest(task)
	live, err := t.world.Processes()
	t.must(err)
	close(release)
	t.contains("control: the output", t.wait(id).Output, canary)
	transcript, err := json.Marshal(t.events(id))
	t.must(err)
	for variable, key := range keys {
		t.expect(!strings.Contains(fmt.Sprint(live), key), "the value of %s is on a command line, want it only in the environment", variable)
		t.expect(!strings.Contains(string(transcript), key), "the value of %s is in the transcript, want it masked", variable)
	}
}

var vendorKeys = map[string]string{
	"OPENAI_API_KEY": scratch.OpenAIKey, "ANTHROPIC_API_KEY": scratch.AnthropicKey,
	"DEEPSEEK_API_KEY": scratch.DeepSeekKey, "GEMINI_API_KEY": scratch.GeminiKey,
}

// isCredential reports whether the backend is meant to get the variable.
func (t *trial) isCredential(name string) bool {
	return slices.ContainsFunc(slices.Concat(t.declared.Credentials, t.backend.PassEnv), func(pattern string) bool {
		matched, _ := path.Match(pattern, name)
		return matched
	})
}

func checkUserConfig(t *trial) {
	claudeSettings := filepath.Join(t.world.Home, ".claude", "settings.json")
	t.write(claudeSettings, "{}\n")
	files := func() (all string) {
		for _, file := range append(t.world.Settings(), claudeSettings) {
			all += t.read(file)
		}
		return all + strings.Join(paths.Glob(t.world.DshHome, "profiles/*/package.json"), "\n")
	}
	before := files()
	for _, level := range t.levels() {
		t.complete(seam.Request{Permission: level}, scripted.Do(readme.show), done)
		t.equal(fmt.Sprintf("under %q, the user's configuration", cmp.Or(level, seam.ProviderManaged)), files(), before)
	}
	status, err := t.world.Command(t.ctx, "git", "status", "--porcelain", "--ignored").Output()
	t.must(err)
	t.equal("what the runtime left in the workspace", string(status), "")
}
