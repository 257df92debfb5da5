package plan

import (
	"strings"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/core/task"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/agentfile"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

func TestWhatARequestTakesOfAnAgent(t *testing.T) {
	type (
		agent   = agentfile.Agent
		request = task.Request
		tools   = []agentfile.Tool
	)
	all := driver.Capabilities{Persona: true, ToolFilter: true, Model: true, Effort: true, Permissions: []driver.Permission{driver.ReadOnly, driver.WorkspaceWrite}}
	own := driver.Description{Kind: "claude-code", Capabilities: all, Tools: map[string]driver.ToolGroup{"Bash": "shell", "Read": "read", "Grep": "read", "Edit": "edit"}}
	other := driver.Description{Kind: "other", Capabilities: all, Tools: map[string]driver.ToolGroup{"sh": "shell", "cat": "read", "patch": "edit", "todo": ""}}
	shellReader, bare := other, driver.Description{Kind: "acp"}
	shellReader.ReadsByShell = true
	unfiltered := driver.Description{Kind: "acp", Capabilities: driver.Capabilities{Permissions: all.Permissions}}
	grep, edit := agentfile.Tool{Name: "Grep", Group: "read"}, agentfile.Tool{Name: "Edit", Group: "edit"}
	allow := func(names ...string) request { return request{ToolFilter: driver.ToolFilter{Allow: names}} }
	writer := request{Permission: driver.WorkspaceWrite}

	for name, c := range map[string]struct {
		agent           agent
		provider        driver.Description
		asked, want     request
		notice, refusal string
	}{
		"its own model":      {agent: agent{Model: "opus", Effort: "max"}, provider: own, want: request{Model: "opus", Effort: "max"}},
		"the request wins":   {agent: agent{Model: "opus", Effort: "max"}, provider: other, asked: request{Model: "m", Effort: "low"}, want: request{Model: "m", Effort: "low"}},
		"another's model":    {agent: agent{Model: "opus", Effort: "high"}, provider: other, want: request{Effort: "high"}, notice: `model "opus"`},
		"another's effort":   {agent: agent{Effort: "medium"}, provider: other, notice: `effort "medium"`},
		"hooks":              {agent: agent{LeftOut: []string{"hooks", "mcp\nServers"}}, provider: own, notice: "left out: hooks, mcp Servers"},
		"tools by name":      {agent: agent{Allow: tools{grep}}, provider: own, want: allow("Grep")},
		"tools by group":     {agent: agent{Allow: tools{grep}}, provider: other, want: allow("cat"), notice: "groups [read]"},
		"a denial by group":  {agent: agent{Deny: tools{edit}}, provider: other, want: request{ToolFilter: driver.ToolFilter{Deny: []string{"patch"}}}, notice: "groups [edit]"},
		"no tool comes back": {agent: agent{Allow: tools{grep, edit}}, provider: own, asked: allow("read"), want: request{ToolFilter: driver.ToolFilter{Allow: []string{"read"}, Deny: []string{"Bash", "Read"}}}},
		"a shell to read by": {agent: agent{Allow: tools{grep}}, provider: shellReader, want: allow("cat", "sh"), notice: "through its shell"},
		"but not to write":   {agent: agent{Allow: tools{grep, edit}}, provider: shellReader, asked: writer, refusal: "has no shell"},
		"no filter":          {agent: agent{Allow: tools{grep}}, provider: unfiltered, notice: "cannot take tools away"},
		"no filter, writing": {agent: agent{Allow: tools{grep}}, provider: unfiltered, asked: writer, refusal: "limits its tools"},
		"no raise":           {agent: agent{Permission: driver.FullAccess}, provider: own, notice: "a file cannot give"},
		"a narrowing": {
			agent: agent{Permission: driver.ReadOnly, Worktree: true}, provider: own,
			asked: request{Permission: driver.WorkspaceWrite, Network: true, AddDirs: []string{"/x"}}, want: request{Permission: driver.ReadOnly}, notice: "runs as read-only",
		},
		"an unenforced level": {agent: agent{Permission: driver.ReadOnly}, provider: bare, refusal: "does not enforce"},
		"a worktree":          {agent: agent{Worktree: true}, provider: own, asked: writer, want: request{Permission: driver.WorkspaceWrite, Worktree: true}},
	} {
		t.Run(name, func(t *testing.T) {
			c.agent.Kind = own.Kind
			role, err := cast(&c.agent, c.asked, c.provider)
			if c.refusal != "" {
				expect.Equal(t, "the code", driver.CodeOf(err), driver.CodeUnsupportedCapability)
				expect.Contains(t, err.Error(), c.refusal)
				return
			}
			expect.NoError(t, err)
			expect.Equal(t, "the request", role.Request, c.want)
			expect.Equal(t, "that it gave a notice", role.notices != nil, c.notice != "")
			expect.Contains(t, strings.Join(role.notices, "\n"), c.notice)
		})
	}
}
