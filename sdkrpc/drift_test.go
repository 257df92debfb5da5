package sdkrpc

import (
	"fmt"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/adapter/runtimes"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/drift"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
)

// dshTypes pairs dsh's own types with those that tsc checks the plugin against.
// Each package that is imported adds its services and events to the others'.
const dshTypes = `
import type * as Plugin from %q;
import type * as Cordis from "@deepseek-ai/cordis";
import type * as Protocol from "@deepseek-ai/dsh-sdk-protocol";
import type * as Session from "@deepseek-ai/dsh-session";
import type * as Tools from "@deepseek-ai/dsh-tools";
import "@deepseek-ai/dsh-agent";
import "@deepseek-ai/dsh-agent-default-model";
import "@deepseek-ai/dsh-agent-instructions";
import "@deepseek-ai/dsh-attachment";
import "@deepseek-ai/dsh-commands";
import "@deepseek-ai/dsh-compaction";
import "@deepseek-ai/dsh-fs";
import "@deepseek-ai/dsh-jobs";
import "@deepseek-ai/dsh-llm-retry";
import "@deepseek-ai/dsh-skill";
import "@deepseek-ai/dsh-user-approval";

export type Expected = { context: Plugin.Context, execution: Plugin.Execution, event: Plugin.SessionEvent };
export type Declared = { context: Cordis.Context, execution: Tools.ToolRunContext, event: Session.SessionEvent };
export type Hooks = keyof Cordis.Events;
export type Boot = keyof typeof import("@deepseek-ai/dsh-app-boot");
export type Event = Session.SessionEvent;
export type Model = ReturnType<Cordis.Context["llm"]["resolveModelInfo"]>;
export type Notifications = Protocol.HarnessSdkNotificationMap;
export type Requests = Protocol.HarnessSdkRequestMap;
`

func TestWhatIsUsedIsInTheTypings(t *testing.T) {
	t.Parallel()
	expected, err := filepath.Abs("plugin/types.mjs")
	expect.NoError(t, err)
	dsh, source := drift.ReadTypings(t, runtimes.Dsh, fmt.Sprintf(dshTypes, expected)), drift.ReadSource(t)
	inPlugin := func(file, pattern string) (names []string) {
		code, err := pluginFiles.ReadFile("plugin/" + file)
		expect.NoError(t, err)
		for _, match := range regexp.MustCompile(pattern).FindAllSubmatch(code, -1) {
			names = append(names, string(match[1]))
		}
		return names
	}
	drift.Check(t, "the plugin's types", dsh.Field("Declared"), dsh.Field("Expected").Uses())
	drift.Check(t, "the plugin's hooks", dsh.Field("Hooks"), drift.As("", inPlugin("plugin.mjs", `\.on\("(.+?)"`)))
	drift.Check(t, "the boot", dsh.Field("Boot"), drift.As("", inPlugin("main.mjs", `\bapp\.(\w+)\(`)))

	notifications, methods := dsh.Field("Notifications"), source.Values("method", "notified")
	for _, method := range methods {
		if method != "tool.changed" && notifications.Field(method).Fields() == nil {
			t.Errorf("the pinned dsh has no notification %s", method)
		}
	}
	drift.Check(t, "notifications", notifications.Field(methods...), source.Type("notification"), "CallID", "Path", "Hunks") // The plugin's own.
	events := dsh.Field("Event").Where("type", append(source.Values("eventType", "ownEvent"), "tool/call", "tool/result")...)
	drift.Check(t, "events", events, drift.As("type", source.Values("eventType", "ownEvent")))
	drift.Check(t, "events", events.Field("data"), source.Type("eventData"), "Chunk.Content", "Chunk.IsError", "Chunk.ToolCallID") // Read only in messages.
	drift.Check(t, "models", dsh.Field("Model"), source.Type("modelInfo"))
	drift.Check(t, "the handshake", dsh.Field("Requests").Field("initialize").Field("result"), source.Calls()["initialize"])
}
