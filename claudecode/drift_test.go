package claudecode

import (
	"encoding/json"
	"os/exec"
	"strings"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/adapter/runtimes"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/drift"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/scratchtest"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// The sidecar's own use of the SDK is checked by tsc. This covers what passes through it.
const sdkTypes = `
import type * as SDK from "@anthropic-ai/claude-agent-sdk";
import type * as Tools from "@anthropic-ai/claude-agent-sdk/sdk-tools";

export type Message = SDK.SDKMessage;
export type Prompt = SDK.SDKUserMessage;
export type Plan = { options: SDK.Options, server: SDK.McpSdkServerConfig, hooks: Record<SDK.HookEvent, SDK.HookJSONOutput> };
export type Setup = { version: string, models: SDK.ModelInfo[], commands: SDK.SlashCommand[], effective: SDK.Settings };
export type Usage = ReturnType<SDK.Query["usage_EXPERIMENTAL_MAY_CHANGE_DO_NOT_RELY_ON_THIS_API_YET"]>;
export type Question = Parameters<SDK.CanUseTool>[2] & { tool: string, input: unknown, cwd: string };
export type Answer = SDK.PermissionResult;
export type ToolInput = Tools.ToolInputSchemas;
export type Change = Tools.FileEditOutput | Tools.FileWriteOutput;
`

func TestWhatIsUsedIsInTheTypings(t *testing.T) {
	t.Parallel()
	sdk, source := drift.ReadTypings(t, runtimes.ClaudeSDK, sdkTypes), drift.ReadSource(t)
	sent := func(value any) []drift.Use {
		data, err := json.Marshal(value)
		if err != nil {
			t.Fatal(err)
		}
		return drift.InJSON(data)
	}
	// What the typings leave out must at least be named in the program.
	program := runtimes.ClaudeSDK.Executable(scratchtest.Runtimes(t))
	untyped := func(uses ...drift.Use) []drift.Use {
		for _, use := range uses {
			if name := use[strings.LastIndexAny(use, ".=")+1:]; exec.CommandContext(t.Context(), "grep", "-qF", name, program).Run() != nil {
				t.Errorf("the pinned version does not mention %s", name)
			}
		}
		return uses
	}
	drift.Check(t, "messages", sdk.Field("Message"), source.Type("sdkMessage"), untyped(
		"Type=command_lifecycle", "command_uuid", "State=queued", "State=started", "Subtype=model_fallback", "Message.Content.Name="+answerTool,
		"rate_limit_info.unifiedWindows", "Message.Model=<synthetic>")...)
	drift.Check(t, "error classes", sdk.Field("Message"), drift.As("error", source.FieldValues("run", "errorClass")))
	drift.Check(t, "options", sdk.Field("Plan"), source.Type("plan"))
	drift.Check(t, "effort", sdk.Field("Plan"), drift.As("options.effort", effortLevels))
	drift.Check(t, "setup", sdk.Field("Setup"), source.Calls()["start"], untyped("applied")...)
	drift.Check(t, "usage", sdk.Field("Usage"), source.Calls()["usage"])
	drift.Check(t, "questions", sdk.Field("Question"), source.Type("question"), untyped("decisionReasonType")...)
	drift.Check(t, "answers", sdk.Field("Answer"), sent(denial("No.")))
	drift.Check(t, "tool inputs", sdk.Field("ToolInput"), append(source.Local("describeCall", "in"), source.Local("leavesSandbox", "input")...),
		"Host", "Skill") // They only give a call its title.
	drift.Check(t, "changes", sdk.Field("Change"), source.Local("hunksOf", "change"))
	drift.Check(t, "prompts", sdk.Field("Prompt"),
		sent(newTurn(t.Context(), "/", nil).prompt(seam.Message{Text: "Look.", Images: []seam.Image{{MediaType: "image/png"}}})))

	// Claude Code ignores a setting that it does not know, even one that confines it.
	for _, root := range []bool{false, true} {
		p, err := newPlan(seam.Spec{
			Root: root, Permission: seam.WorkspaceWrite, Network: true, Workspace: t.TempDir(), Scratch: t.TempDir(),
			Env: []string{"HOME=" + t.TempDir()}, Hidden: []string{"ANTHROPIC_API_KEY"},
			Tools: []seam.Tool{{Name: "tool"}}, Schema: json.RawMessage(`{"type":"object"}`),
			MCPServers: []seam.MCPServer{{Name: "local", Command: []string{"serve", "now"}}, {Name: "remote", URL: "http://127.0.0.1"}},
		}, "claude")
		if err != nil {
			t.Fatal(err)
		}
		drift.Check(t, "a plan", sdk.Field("Plan"), sent(p))
	}
}
