package codex

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/sandbox"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/version"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/wire"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// resumeState is what a resume or a fork needs beyond the Spec.
type resumeState struct {
	ModelProvider string `json:"modelProvider"`
	Legacy        legacy `json:"legacy"`
}

// open starts an app-server, and in it the thread that spec describes.
func open(ctx context.Context, spec driver.Spec, proof sandbox.Proof, launch launcher) (driver.Session, error) {
	state := resumeState{Legacy: legacyOf(spec)}
	if from := spec.Resume; from != nil {
		state = resumeState{}
		_ = json.Unmarshal(from.State, &state) // Without one, the user's default provider applies.
		spec.ModelProvider = cmp.Or(spec.ModelProvider, state.ModelProvider)
		if spec.Model = cmp.Or(spec.Model, from.Model); spec.Model == from.Model {
			spec.Effort = cmp.Or(spec.Effort, from.Effort) // Another model has its own default.
		}
	}
	project, notices, err := readProject(spec)
	if err != nil {
		return nil, err
	}
	spec.Hidden = slices.Concat(spec.Hidden, project.Withheld())
	args := []string{"app-server", "--stdio"}
	if spec.ModelProvider == openAI {
		// Codex shows its login only while this provider is the default.
		args = append(args, "-c", "model_provider="+openAI)
	}
	process, err := launch(args...)
	if err != nil {
		return nil, err
	}
	s := &session{spec: spec, project: project, proof: proof, notices: notices, strict: makeStrict(spec.Schema), tokens: map[string]tokens{}, agents: map[string]string{}}
	s.conn = wire.Connect(process, wire.Handler{Notify: s.notified, Request: s.requested})
	if err := s.load(ctx, launch, state.Legacy); err != nil && !errors.As(err, &s.noLogin) {
		_ = s.Close()
		if refusal, ok := errors.AsType[*wire.Error](err); ok {
			err = fmt.Errorf("codex refused to open the thread: %s", refusal.Message)
		}
		return nil, err
	}
	return s, nil
}

func (s *session) load(ctx context.Context, launch launcher, handedDown legacy) error {
	if err := s.handshake(ctx); err != nil {
		return blameVersion(ctx, launch, err)
	}
	sandboxWorks := s.prepareSandbox(ctx)
	user, err := s.readConfig(ctx)
	if err != nil {
		return err
	}
	required, config := restrictions(s.spec, user), preferences(s.spec, user)
	if err := required.chooseServers(s.spec, user, config); err != nil {
		return err
	}
	required.tighten(s.project.Set, user)
	if err := s.project.deliverPolicies(s.spec, user, required); err != nil {
		return err
	}
	wanted := cmp.Or(s.spec.ModelProvider, user.ModelProvider, openAI)
	if s.spec.Fork != nil {
		if err := checkFork(s.spec, wanted); err != nil {
			return err
		}
	}
	modelProvider, err := s.login(ctx, user, wanted, config)
	if err != nil {
		return err
	}
	if s.permission, err = s.confine(user, required); err != nil {
		return err
	}
	s.addInstructions()
	if s.project.standIn != "" {
		s.permission["cwd"] = s.spec.Workspace
	}
	if !s.spec.Filter.Allows(toolPatch) {
		path := filepath.Join(s.spec.Scratch, "models.json")
		required["model_catalog_json"] = path
		if err := writeCatalogWithoutPatch(ctx, launch, path); err != nil {
			return err
		}
	}
	if err := s.checkPolicy(user, modelProvider, required); err != nil {
		return err
	}
	maps.Copy(config, required)
	config.addServers(s.spec.MCPServers, user)
	err = s.loadThread(ctx, user, modelProvider, config)
	// A broken sandbox can fail the thread too, with a message that says less.
	if err := cmp.Or(sandboxWorks(), err); err != nil {
		return err
	}
	if s.spec.Fork != nil {
		if err := s.instruct(ctx, user); err != nil {
			return err
		}
	}
	s.conversation.State, _ = json.Marshal(resumeState{ModelProvider: wanted, Legacy: handedDown}) // Cannot fail.

	s.mu.Lock()
	defer s.mu.Unlock()
	if s.spec.Filter.Allows(toolImage) && !s.spec.Filter.Allows(toolShell) {
		s.notice("Codex reads text files through its shell, which is filtered out: this child can only view images.")
	}
	return cmp.Or(s.project.checkPolicies(s.configWarnings), required.checkHonoured(s.configWarnings))
}

func (s *session) handshake(ctx context.Context) error {
	var reply struct{ UserAgent string }
	err := s.conn.Call(ctx, "initialize", object{
		"clientInfo":   object{"name": version.Name, "version": version.String()},
		"capabilities": object{"experimentalApi": true},
	}, &reply)
	if err != nil {
		return err
	}
	// It reads "CLIENT/VERSION (SYSTEM)", with Codex's own version.
	product, _, _ := strings.Cut(reply.UserAgent, " ")
	_, number, _ := strings.Cut(product, "/")
	s.conversation.Runtime = strings.TrimSpace("Codex " + number)
	return s.conn.Notify(ctx, "initialized", object{})
}

// loadThread starts, resumes or forks the thread. The last two forget config and
// the sandbox, and keep the instructions and the tools.
func (s *session) loadThread(ctx context.Context, user userConfig, modelProvider string, config settings) error {
	method, params := "thread/start", object{
		"cwd": cmp.Or(s.project.standIn, s.spec.Workspace), "config": config, "modelProvider": modelProvider,
		"sandbox": "read-only", "approvalPolicy": "on-request", "approvalsReviewer": "user",
	}
	if user.required.AllowedPermissionProfiles != nil {
		// Codex would ignore the sandbox, and start with the policy's default profile.
		delete(params, "sandbox")
		params["permissions"] = readOnlyProfile
	}
	if s.spec.Permission == driver.FullAccess {
		params["approvalPolicy"] = "never"
	}
	if s.spec.Model != "" {
		params["model"] = s.spec.Model
	}
	if s.spec.Resume == nil {
		params["ephemeral"], params["developerInstructions"] = !s.spec.Persist, s.instructions(user)
	}
	switch {
	case s.spec.Resume != nil:
		method, params["threadId"], params["excludeTurns"] = "thread/resume", s.spec.Resume.ID, true
	case s.spec.Fork != nil:
		method, params["threadId"], params["excludeTurns"] = "thread/fork", s.spec.Fork.ID, true
		params["lastTurnId"] = s.spec.Fork.Checkpoint
	default:
		params["dynamicTools"] = dynamicTools(s.spec.Tools)
		params["experimentalRawEvents"] = s.spec.Permission != driver.FullAccess && s.spec.Filter.Allows(toolShell)
	}
	var reply struct {
		Thread                 struct{ ID string }
		Model, ReasoningEffort string
	}
	if err := s.conn.Call(ctx, method, params, &reply); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.conversation.ID, s.conversation.Model, s.conversation.Effort = reply.Thread.ID, reply.Model, reply.ReasoningEffort
	if s.spec.Persist {
		s.conversation.Reopen = []string{"codex", "resume", reply.Thread.ID}
		if s.project.standIn != "" {
			s.conversation.Reopen = append(s.conversation.Reopen, "--cd", s.spec.Workspace)
		}
		if modelProvider == openAIByKey { // It exists only in this session.
			s.conversation.Reopen = append(s.conversation.Reopen, "-c", "model_provider="+openAI)
		}
	}
	return nil
}

// instructions includes the user's own, which the parameter would replace.
func (s *session) instructions(user userConfig) string {
	text := strings.TrimSpace(user.Instructions+"\n\n"+s.project.instructions) + "\n\n" + s.spec.Instructions
	if s.spec.Schema != nil && s.strict == nil {
		text += "\n\nYour final message must be one JSON object and nothing else, with no code fence. " +
			"It must match this JSON Schema:\n" + string(s.spec.Schema)
	}
	return strings.TrimSpace(text)
}
