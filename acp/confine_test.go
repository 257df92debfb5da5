package acp

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/acp/internal/protocol"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

func TestWithNoSandboxAConfinedAgentNeverStarts(t *testing.T) {
	self, err := os.Executable()
	expect.NoError(t, err)
	p, env := New(Options{Command: []string{self}, Confine: true}), []string{"PATH=" + t.TempDir()}
	expect.Contains(t, fmt.Sprint(p.Describe(env).Unready), "install bubblewrap")
	for _, level := range []seam.Permission{"", seam.ReadOnly, seam.WorkspaceWrite} {
		f := &fakeAgent{t: t}
		_, err := p.Open(t.Context(), f.spec(seam.Spec{Env: env, Permission: level}))
		expect.Contains(t, fmt.Sprint(err), "install bubblewrap")
		expect.Equal(t, "whether it was launched", f.conn != nil, false)
	}
}

func TestAStateNeverComesBackUnderAWiderPermission(t *testing.T) {
	dir, resume := filepath.Join(t.TempDir(), "state"), &seam.Conversation{}
	for i, step := range []struct {
		spec    seam.Spec
		allowed bool
	}{
		{seam.Spec{Permission: seam.WorkspaceWrite}, true},
		{seam.Spec{Permission: seam.FullAccess, Resume: resume}, false},
		{seam.Spec{Permission: seam.ReadOnly, Resume: resume}, true},
		{seam.Spec{Permission: seam.WorkspaceWrite, Resume: resume}, false},
		{seam.Spec{Permission: seam.WorkspaceWrite}, true},
	} {
		expect.Equal(t, fmt.Sprint("whether step ", i, " is allowed"), claimState(dir, step.spec) == nil, step.allowed)
	}
}

func TestAnAgentsFilesAreKnownByItsCommand(t *testing.T) {
	for command, want := range map[string]string{
		"/bin/claude-agent-acp":              ".claude .claude.json",
		"npx -y @acme/my-agent@2 config":     "my-agent",
		"env A=b node /opt/my-agent.js":      "my-agent",
		"env A=/etc/config my-agent":         "my-agent",
		"/bin/git-agent":                     "",
		"/bin/package-agent":                 "",
		"/bin/other --config claude.yaml -v": "",
	} {
		var found []string
		for _, file := range []string{".claude", ".claude.json", ".cla", "my-agent", "config", ".npx", ".git", "package.json"} {
			if namesOf(nil, strings.Fields(command)).match(file) {
				found = append(found, file)
			}
		}
		expect.Equal(t, command, strings.Join(found, " "), want)
	}
}

func TestAPersonIsAskedOnlyWhatTheSandboxLeavesOpen(t *testing.T) {
	var answers, asked []string
	f := &fakeAgent{t: t}
	spec := f.spec(seam.Spec{Permission: seam.WorkspaceWrite, Env: []string{"PATH=/usr/bin:/bin"}, Approve: func(_ context.Context, approval seam.Approval) bool {
		asked = append(asked, approval.CallID)
		return false
	}})
	f.play = func(f *fakeAgent) (any, error) {
		for _, call := range []protocol.ToolCall{
			{ID: "command", ToolKind: "execute"}, {ID: "server", ToolKind: "other"},
			{ID: "inside", ToolKind: "edit", Locations: []protocol.Location{{Path: filepath.Join(spec.Workspace, "file")}}},
			{ID: "git", ToolKind: "edit", Locations: []protocol.Location{{Path: filepath.Join(spec.Workspace, ".git", "config")}}},
		} {
			answers = append(answers, f.ask(call, protocol.AllowOnce, protocol.RejectOnce))
		}
		f.say("Done.")
		return endTurn, nil
	}
	session, err := New(Options{Command: os.Args[:1], Confine: true}).Open(t.Context(), spec)
	expect.NoError(t, err)
	got := runTurn(t.Context(), session, "Go.", nil)
	expect.NoError(t, got.err, session.Close())
	expect.Equal(t, "the answers", fmt.Sprint(answers), "[allow_once reject_once allow_once reject_once]")
	expect.Equal(t, "what the person was asked", fmt.Sprint(asked), "[server]")
	expect.Equal(t, "the denials that the adapter recorded", len(got.events[seam.EventApproval]), 1)
}
