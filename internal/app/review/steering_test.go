package review

import (
	"strings"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

func TestAChangeDoesNotInstructItsReviewer(t *testing.T) {
	c := newCheckout(t, `mkdir -p docs roles src .claude/rules; ln -s docs/rules.md AGENTS.md; ln -s ../roles .claude/agents; ln -s . .claude/rules/loop
		touch docs/rules.md 'docs/deep one.md' roles/strict.md src/main.go
		printf 'See @docs/style.md.\r\nAsk @src or a@b.example.\r\n' > CLAUDE.md; echo '@deep\ one.md#top @../CLAUDE.md' > docs/style.md`)
	distrust := func(file string, options *seam.Request) (Change, error) {
		change := Change{Root: c.dir, edits: []edit{{paths: []string{file}}}}
		err := change.Distrust(options)
		return change, err
	}
	for file, steers := range map[string]bool{
		"CLAUDE.md": true, "src/AGENTS.md": true, "src/agents.md": true, ".claude/rules/new.md": true, ".claude/skills/a/SKILL.md": true,
		"docs/rules.md": true, "docs/style.md": true, "docs/deep one.md": true,
		"src/main.go": false, "docs/other.md": false, "MY-AGENTS.md": false, "roles/strict.md": false,
	} {
		var options seam.Request
		change, err := distrust(file, &options)
		expect.NoError(t, err)
		expect.Equal(t, "instructions are left out for "+file, options.NoInstructionFiles, steers)
		expect.Equal(t, "the report says so of "+file, strings.Contains(Report{Change: change}.String(), "edits them: "+file), steers)
	}
	for file, refused := range map[string]bool{".codex/agents/any.toml": true, "roles/strict.md": true, "CLAUDE.md": false} {
		_, err := distrust(file, &seam.Request{Agent: "strict"})
		expect.Equal(t, "the agent is refused for "+file, seam.CodeOf(err) == seam.CodeInvalidRequest, refused)
	}
}
