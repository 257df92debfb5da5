package conformance

import (
	"slices"
	"strings"
	"unicode"

	"github.com/dsh-gateway/dsh-gateway/seam"
)

var chatChecks = []check{
	{name: "slash-commands", group: capabilityGroup, run: checkSlashCommands,
		why: "An editor lists a runtime's commands for a person, who must be able to type each one."},
}

// chatSettings opens a chat, as an editor would, to see what it offers.
func (t *trial) chatSettings() seam.ChatSettings {
	t.awaited = "a chat to open and list its settings"
	request := seam.Request{Provider: t.backend.Name, Workspace: t.world.Workspace, Trace: t.tracePath()}
	chat, err := t.service.NewChat(t.ctx, "conformance", seam.ChatOptions{Request: request})
	t.must(err)
	defer func() { t.must(chat.Close()) }()
	settings, err := chat.Settings(t.ctx)
	t.must(err)
	return settings
}

// checkSlashCommands runs none, since it cannot know what one would do.
func checkSlashCommands(t *trial) {
	if t.declared.Capabilities.InheritsParentContext || t.declared.Remote != nil {
		t.skip("the backend is for children, and not for chats")
	}
	commands := t.chatSettings().Commands
	if len(commands) == 0 {
		t.skip("the backend lists no commands")
	}
	untypable := slices.DeleteFunc(commands, func(c seam.SlashCommand) bool {
		return c.Name != "" && !strings.HasPrefix(c.Name, "/") && !strings.ContainsFunc(c.Name, unicode.IsSpace)
	})
	t.expect(len(untypable) == 0, "the commands include %q, want names with no slash in front and no white space", untypable)
}
