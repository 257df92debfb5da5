package protocol

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/testing/drift"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/scratchtest"
)

// The frames that tests send are validated too. That misses what is only read, and
// an optional field that is gone, since the schema allows unknown ones.
func TestWhatIsUsedIsInTheSchema(t *testing.T) {
	source, stable := drift.ReadSource(t), scratchtest.ACPSchema(t)
	schema := drift.ReadSchema(t, stable)
	definition := func(names ...string) drift.Shape {
		var pointers []string
		for _, name := range names {
			pointers = append(pointers, "#/$defs/"+name)
		}
		return schema.Ref(pointers...)
	}
	for ours, theirs := range map[string][]string{
		"InitializeRequest": {"InitializeRequest"}, "InitializeResponse": {"InitializeResponse"},
		"SessionRequest":  {"NewSessionRequest", "LoadSessionRequest", "ResumeSessionRequest"},
		"SessionResponse": {"NewSessionResponse"}, "SessionRef": {"CancelNotification"},
		"ListRequest": {"ListSessionsRequest"}, "ListResponse": {"ListSessionsResponse"},
		"SetModeRequest":   {"SetSessionModeRequest"},
		"SetConfigRequest": {"SetSessionConfigOptionRequest"}, "SetConfigResponse": {"SetSessionConfigOptionResponse"},
		"PromptRequest":     {"PromptRequest"},
		"PermissionRequest": {"RequestPermissionRequest"}, "PermissionResponse": {"RequestPermissionResponse"},
		"Notification": {"SessionNotification"}, "Head": {"SessionUpdate"},
		"Chunk": {"ContentChunk"}, "ToolCall": {"ToolCallUpdate"}, "Plan": {"Plan"}, "UsageUpdate": {"UsageUpdate"}, "Notice": {"Notice"},
		"CommandsUpdate": {"AvailableCommandsUpdate"}, "AuthenticateRequest": {"AuthenticateRequest"},
		"ModeUpdate": {"CurrentModeUpdate"}, "ConfigUpdate": {"ConfigOptionUpdate"}, "InfoUpdate": {"SessionInfoUpdate"},
	} {
		// An update's kind is declared beside its definition, not in it.
		uses := slices.DeleteFunc(source.Type(ours), func(use drift.Use) bool { return use == "sessionUpdate" && ours != "Head" })
		drift.Check(t, ours, definition(theirs...), uses)
	}
	unstable := drift.ReadSchema(t, filepath.Join(filepath.Dir(stable), "schema.unstable.json"))
	drift.Check(t, "PromptResponse", unstable.Ref("#/$defs/PromptResponse"), source.Type("PromptResponse"))

	for prefix, at := range map[string]string{
		"Update": "SessionUpdate.sessionUpdate", "Block": "ContentBlock.type", "Content": "ToolCallContent.type",
		"Outcome": "RequestPermissionOutcome.outcome", "Allow": "PermissionOption.kind", "Reject": "PermissionOption.kind",
		"Stop": "PromptResponse.stopReason", "Status": "ToolCall.status", "Category": "SessionConfigOption.category",
	} {
		name, field, _ := strings.Cut(at, ".")
		drift.Check(t, name, definition(name), drift.As(field, source.Constants(prefix)))
	}
	methods := schema.Annotations("x-method")
	for _, method := range source.Constants("Method") {
		if method != MethodSteer && !slices.Contains(methods, method) {
			t.Errorf("the pinned schema has no method %s", method)
		}
	}
}
