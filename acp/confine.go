package acp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/disk"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/paths"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/rules"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/sandbox"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// A confinement is the sandbox around one agent.
type confinement struct {
	bounds sandbox.Bounds
	// prefix goes before the agent's command.
	prefix []string
	// settings is nil if the agent cannot write in its workspace.
	settings *projectSettings
}

// canConfine says why no agent could be confined, as far as that shows without a process.
func canConfine(env []string) error {
	if _, err := environ.LookPath(env, sandbox.Program); err != nil {
		return fmt.Errorf("confine needs a sandbox, and there is none here (%w); on Linux, install bubblewrap", err)
	}
	return nil
}

// confine sets the session's confinement, unless its permission has no bound.
func (s *session) confine(ctx context.Context, restrictions *rules.Set) error {
	spec := s.spec
	spec.Permission = cmp.Or(spec.Permission, driver.ReadOnly) // A probe has none.
	dir := filepath.Join(spec.Scratch, "state")
	if spec.Persist && spec.StateDir != "" {
		dir = spec.StateDir
	}
	if err := claimState(dir, spec); err != nil {
		return err
	}
	if driver.FullAccess.Within(spec.Permission) {
		s.notice(fmt.Sprintf("The agent is not confined, as its permission is %s.", spec.Permission))
		return nil
	}
	c, names := &confinement{}, namesOf(s.row.StateNames, s.command, s.preset.command)
	var settings []string
	if spec.Permission == driver.WorkspaceWrite {
		c.settings = watchSettings(spec.Workspace, names)
		settings = c.settings.list()
	}
	home := sandbox.Home{Dir: filepath.Join(dir, "files"), Env: spec.Env, Variables: s.preset.homeVariables, Owns: names.match}
	var err error
	if c.bounds, err = sandbox.Around(spec, restrictions, home, settings); err != nil {
		return err
	}
	if c.prefix, err = c.bounds.Prefix(ctx, spec.Env); err != nil {
		return driver.Errorf(driver.CodeUnsupportedCapability, "the agent cannot be confined: %v", err)
	}
	if restrictions.Offline {
		s.notice("The gateway cannot hold this agent to the settings that limit the network.")
	}
	if !spec.Network && spec.Resume == nil {
		s.notice(networkOpen)
	}
	s.confined = c
	return nil
}

// claimState records the permission under which a state is written. The agent runs what
// it finds there, so it must never come back to it with a wider one.
func claimState(dir string, spec driver.Spec) error {
	file := filepath.Join(dir, "permission")
	if spec.Resume == nil {
		if err := disk.RemoveAll(dir); err != nil {
			return err
		}
	}
	switch former, err := os.ReadFile(file); {
	case err != nil && !errors.Is(err, os.ErrNotExist):
		return err
	case err == nil && !spec.Permission.Within(driver.Permission(former)):
		return driver.Errorf(driver.CodeUnsupportedCapability,
			"the agent wrote its state under %s, and would run what it put there; for %s, start a new session", former, spec.Permission)
	case string(former) == string(spec.Permission), driver.FullAccess.Within(spec.Permission):
		return nil
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return disk.ReplaceFile(file, []byte(spec.Permission), 0o600)
}

// refusal says why the kernel would refuse an edit, or nothing.
func (c *confinement) refusal(tool *driver.ToolCall) string {
	if tool.Kind != driver.GroupEdit {
		return ""
	}
	for _, path := range tool.Paths {
		path = paths.Resolve(path)
		if _, forbidden := c.bounds.Writable(path); forbidden != "" && !c.bounds.Private(path) {
			return "The sandbox forbids it, as " + forbidden + "."
		}
	}
	return ""
}

// judge decides a request that the sandbox makes needless or pointless to ask a person.
// Others, such as for a tool of one of the user's servers, it leaves undecided.
func (s *session) judge(t *turn, call *toolCall) (allowed, decided bool) {
	if s.confined == nil {
		unbounded := s.row.Confine && s.spec.Permission == driver.FullAccess
		return unbounded, unbounded
	}
	if s.confined.reportRefusal(t, call) {
		return false, true
	}
	held := slices.Contains([]driver.ToolGroup{driver.GroupShell, driver.GroupRead, driver.GroupEdit}, call.describe().Kind)
	return held, held
}

// reportRefusal records an edit beyond the bounds as a denial, once.
func (c *confinement) reportRefusal(t *turn, call *toolCall) (refused bool) {
	if c == nil {
		return false
	}
	approval := call.approval()
	if approval.Reason = c.refusal(call.describe()); approval.Reason != "" && !call.denied {
		call.denied = true
		t.emit(driver.Event{Type: driver.EventApproval, Approval: &approval})
	}
	return approval.Reason != ""
}
