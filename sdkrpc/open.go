package sdkrpc

import (
	"cmp"
	"context"
	"embed"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/dsh-gateway/dsh-gateway/internal/adapter/capture"
	"github.com/dsh-gateway/dsh-gateway/internal/adapter/instructions"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/rules"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/sandbox"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/wire"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

//go:embed plugin
var pluginFiles embed.FS

func openPinned(ctx context.Context, spec driver.Spec, found installation) (driver.Session, error) {
	restrictions, err := rules.Read(spec)
	if err != nil {
		return nil, err
	}
	bounds, err := sandbox.Restricted(spec, restrictions)
	if err != nil {
		return nil, err
	}
	box, err := newCommandSandbox(ctx, spec, bounds)
	if err != nil {
		return nil, err
	}
	if err := os.CopyFS(spec.Scratch, pluginFiles); err != nil {
		return nil, err
	}
	dir := filepath.Join(spec.Scratch, "plugin")
	if err := os.Symlink(found.modules, filepath.Join(dir, "node_modules")); err != nil {
		return nil, err
	}
	process, err := spec.Launch([]string{found.node, filepath.Join(dir, "main.mjs")}, homeVariable+"="+found.home)
	if err != nil {
		return nil, err
	}

	s := &pinnedSession{session: session{workspace: spec.Workspace}, spec: spec, bounds: bounds, box: box, denied: deniedTools(spec)}
	files, notices := instructions.Load(spec, restrictions, instructions.Native{Project: loadsItself})
	s.spec.Instructions = strings.TrimSpace(files + "\n\n" + spec.Instructions)
	s.notices = append(notices, bounds.Notices(spec.Filter.Allows(toolShell))...)
	s.conversation.ID = uuid.NewString()
	if spec.Resume != nil {
		s.conversation.ID = spec.Resume.ID
	}
	if spec.Schema != nil {
		s.capture = capture.New(spec.Schema)
		s.spec.Tools = append(slices.Clip(spec.Tools), s.capture.Tool())
		s.spec.Instructions += "\n\n" + s.capture.Instructions()
	}
	s.conn = wire.Connect(process, wire.Handler{Notify: s.notified, Request: s.requested})
	for _, step := range []func(context.Context) error{s.boot, s.chooseModel, s.openAgent} {
		if err := step(ctx); err != nil {
			_ = s.Close()
			return nil, err
		}
	}
	return s, nil
}

// loadsItself reports whether dsh reads an instruction file.
func loadsItself(path string) bool {
	return filepath.Base(filepath.Dir(path)) != ".claude" && filepath.Base(path) != "AGENTS.override.md"
}

// deniedTools lists the native tools that the filter takes away, by their names in dsh.
func deniedTools(spec driver.Spec) []string {
	denied := []string{}
	for name := range nativeTools {
		if !spec.Filter.Allows(name) {
			if name == toolSpawn {
				name = spawnToolName(spec)
			}
			denied = append(denied, name)
		}
	}
	return denied
}

func (s *pinnedSession) boot(ctx context.Context) error {
	params := object{"patches": bundlePatches(s.spec), "userRows": modelRows, "hidden": append([]string{}, s.spec.Hidden...), "sandbox": s.box}
	var booted struct{ Version string }
	if err := s.conn.Call(ctx, "boot", params, &booted); err != nil {
		cause, _, _ := strings.Cut(plainly(err).Error(), "\n") // A stack or a piece of the file follows.
		return fmt.Errorf("dsh did not start: %s", cause)
	}
	s.conversation.Runtime = "dsh " + booted.Version
	return nil
}

// resumeState keeps a conversation with its model provider if the user's default changes.
type resumeState struct {
	Provider string `json:"provider"`
}

func (s *pinnedSession) chooseModel(ctx context.Context) error {
	var usual route
	if err := s.conn.Call(ctx, "model/default", nil, &usual); err != nil {
		return plainly(err)
	}
	state := resumeState{Provider: usual.Provider}
	if s.spec.Resume != nil {
		if err := json.Unmarshal(s.spec.Resume.State, &state); err != nil {
			return fmt.Errorf("the record of the dsh session is damaged: %w", err)
		}
	}
	s.route = route{Provider: state.Provider, Model: cmp.Or(s.spec.Model, usual.Model), Effort: s.spec.Effort, MaxTokens: s.spec.MaxOutputTokens}
	if err := s.conn.Call(ctx, "model/describe", s.route, &s.model); err != nil {
		return fmt.Errorf("dsh cannot use the model %q: %w", s.route.Model, plainly(err))
	}
	s.window = s.model.Context.ContextWindow // A resumed session does not report it again.
	efforts := s.model.efforts()
	switch {
	case s.route.Effort == "" && slices.Contains(efforts, usual.Effort):
		s.route.Effort = usual.Effort
	case s.route.Effort == "":
		s.route.Effort = s.model.Reasoning.DefaultEffort
	case !slices.Contains(efforts, s.route.Effort):
		return driver.Errorf(driver.CodeUnsupportedCapability, "dsh's model %q has no effort %q; leave it out, or choose from: %s",
			s.route.Model, s.route.Effort, cmp.Or(strings.Join(efforts, ", "), "(none)"))
	}
	var err error
	s.conversation.Model, s.conversation.Effort = s.route.Model, s.route.Effort
	s.conversation.State, err = json.Marshal(state)
	return err
}

func (s *pinnedSession) openAgent(ctx context.Context) error {
	tools := make([]object, len(s.spec.Tools))
	for i, tool := range s.spec.Tools {
		tools[i] = object{"name": tool.Name, "description": tool.Description, "parameters": tool.InputSchema}
	}
	err := s.conn.Call(ctx, "session/open", object{
		"sessionId": s.conversation.ID, "resume": s.spec.Resume != nil, "cwd": s.bounds.Workspace, "permission": s.spec.Permission,
		"route": s.route, "instructions": s.spec.Instructions, "deny": s.denied, "tools": tools, "fork": s.forkParams(),
	}, nil)
	if err != nil {
		return fmt.Errorf("dsh could not open the session: %w", plainly(err))
	}
	return nil
}
