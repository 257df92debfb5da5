package bridge_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/bridge"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

const controls = "apply_changes interrupt_agent list_agents read_changes read_result send_message"

type offered struct {
	description string
	Required    []string
	Properties  map[string]struct{ Enum []string }
}

func (o offered) permissions() string { return strings.Join(o.Properties["permission"].Enum, " ") }

func (h *host) tools() map[string]offered {
	tools := map[string]offered{}
	for tool, err := range h.Tools(h.r.ctx, nil) {
		h.r.must(err)
		schema, err := json.Marshal(tool.InputSchema)
		h.r.must(err)
		o := offered{description: tool.Description}
		h.r.must(json.Unmarshal(schema, &o))
		tools[tool.Name] = o
	}
	return tools
}

func names[V any](m map[string]V) string { return strings.Join(slices.Sorted(maps.Keys(m)), " ") }

func TestEachRowIsATool(t *testing.T) {
	r := newRig(t)
	r.configure(`
providers:
  unready: {kind: codex}
tools:
  reviewer: {provider: codex, description: Reviews a change.}
  fixer: {provider: claude-code, mode: continuable, maxPermission: danger-full-access}
`)
	h := r.connect(bridge.MCPOptions{}, r.project)
	tools := h.tools()
	equal(r, "tools", names(tools), "apply_changes fixer interrupt_agent list_agents read_changes read_result review reviewer send_message subagent_claude_code subagent_codex wait_agent workflow")
	equal(r, "a built-in row", tools["subagent_codex"].permissions(), "read-only workspace-write")
	equal(r, "a plain row", tools["reviewer"].permissions(), "read-only")
	equal(r, "a wide row", tools["fixer"].permissions(), "read-only workspace-write danger-full-access")
	equal(r, "the row's description", strings.HasPrefix(tools["reviewer"].description, "Reviews a change."), true)
	equal(r, "a follow-up to a one-shot row", strings.Contains(tools["reviewer"].description, "send_message"), false)
	equal(r, "a follow-up to a continuable row", strings.Contains(tools["fixer"].description, "send_message"), true)
	h.call("reviewer", task("permission", "workspace-write")).fails("UNAUTHORIZED", "maxPermission")
	h.call("subagent_codex", task("permission", "danger-full-access")).fails("UNAUTHORIZED")
	h.call("subagent_codex", task()).fails("START_FAILED", "Node")
}

func TestSchemaOffersWhatTheProviderHas(t *testing.T) {
	r := newRig(t)
	able, plain := r.host().tools(), r.connect(provider("plain"), r.project)
	equal(r, "tools", names(able), strings.Replace(controls, "send", "review send", 1)+" subagent wait_agent workflow")
	equal(r, "required", fmt.Sprint(able["subagent"].Required), "[description prompt]")
	equal(r, "able", names(able["subagent"].Properties), "agent cwd description effort model output_schema permission prompt run_in_background verify worktree")
	equal(r, "plain", names(plain.tools()["subagent"].Properties), "agent cwd description prompt run_in_background worktree")
	plain.call("subagent", task("model", "big")).fails("UNSUPPORTED_CAPABILITY")
}

func TestARowServedAloneKeepsItsBounds(t *testing.T) {
	r := newRig(t)
	r.configure("tools: {reviewer: {provider: codex, description: Reviews., persona: Be strict., model: small, effort: low, toolFilter: {deny: [web]}}}")
	defaults := seam.Request{Provider: "able", Model: "big", ToolFilter: seam.ToolFilter{Deny: []string{"shell"}}}
	h := r.connect(bridge.MCPOptions{Row: "reviewer", Defaults: defaults}, r.project)
	equal(r, "the row's description", strings.HasPrefix(h.tools()["subagent"].description, "Reviews."), true)
	h.call("subagent", task("permission", "workspace-write")).fails("UNAUTHORIZED")
	id, child := h.background("effort", "high")
	equal(r, "the row's persona", strings.Contains(child.Instructions, "Be strict."), true)
	equal(r, "the door's model and the call's effort", child.Model+" "+child.Effort, "big high")
	equal(r, "a denied tool is left", child.Filter.Allows("sh") || child.Filter.Allows("fetch"), false)
	h.call("send_message", args{"agent_id": id, "message": "More."}).fails("not a continuable child")
}

func TestAChosenProviderDropsOutOfARowsFallbacks(t *testing.T) {
	r := newRig(t)
	r.configure("tools: {helper: {provider: codex, fallback: [claude-code, dsh]}}")
	for chosen, want := range map[string]string{"": "[claude-code dsh]", "claude-code": "[dsh]"} {
		request, err := r.FromRow("helper", seam.Request{Provider: chosen})
		r.must(err)
		equal(r, "the fallbacks", fmt.Sprint(request.Fallback), want)
	}
}

func TestARowsBudgetStopsItsChild(t *testing.T) {
	r := newRig(t)
	r.configure("tools: {helper: {provider: codex, budgetTokens: 100}}")
	options := provider("able")
	options.Row = "helper"
	call := r.connect(options, r.project).begin(r.ctx, "subagent", task())
	r.nextTurn().emit(seam.Event{Type: seam.EventUsage, Usage: &seam.Usage{OutputTokens: new(int64(101))}})
	receive(r, call).fails("past its budget of 100")
}

func TestADoorsPermissionIsItsDefaultAndItsCeiling(t *testing.T) {
	r := newRig(t)
	options := provider("able")
	options.Defaults.Permission, options.Defaults.Network = seam.WorkspaceWrite, true
	h := r.connect(options, r.project)
	writer, usual := h.background()
	equal(r, "by default", fmt.Sprint(usual.Permission, " ", usual.Network), "workspace-write true")
	reader, narrowed := h.background("permission", "read-only")
	equal(r, "narrowed", fmt.Sprint(narrowed.Permission, " ", narrowed.Network), "read-only false")
	h.call("subagent", task("permission", "danger-full-access")).fails("UNAUTHORIZED")
	h.call("subagent", task("permission", "root")).fails("INVALID_REQUEST", "permission")

	options.Defaults.Permission, options.Defaults.Network = seam.ReadOnly, false
	later := r.connect(options, r.project)
	later.call("subagent", task("permission", "workspace-write")).fails("UNAUTHORIZED")
	later.call("send_message", args{"agent_id": writer, "message": "Write on."}).fails("UNAUTHORIZED", "at most the permission read-only")
	later.call("send_message", args{"agent_id": reader, "message": "Read on."}).succeeds()
	r.connect(provider("codex"), r.project).call("send_message", args{"agent_id": writer, "message": "Write on."}).fails("UNAUTHORIZED")
	h.call("send_message", args{"agent_id": writer, "message": "Write on."}).succeeds()
}

func TestADoorThatCouldNeverWorkDoesNotOpen(t *testing.T) {
	r := newRig(t)
	for want, options := range map[string]bridge.MCPOptions{
		"NO_PROVIDER":     provider("nobody"),
		"no tool row":     {Row: "nothing"},
		"maxOutputTokens": {Defaults: seam.Request{Provider: "codex", MaxOutputTokens: 9}},
		"everything":      {Defaults: seam.Request{Permission: "everything"}},
		"does not exist":  {Defaults: seam.Request{Workspace: filepath.Join(r.project, "missing")}},
	} {
		ours, theirs := net.Pipe()
		r.must(ours.Close())
		if err := r.ServeMCP(r.ctx, theirs, options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("ServeMCP = %v, want %q", err, want)
		}
	}
}

func TestAChangeAppliesFromTheNextDelegation(t *testing.T) {
	r := newRig(t)
	r.configure("tools: {helper: {provider: codex, model: old}}")
	h := r.connect(bridge.MCPOptions{Row: "helper", Defaults: seam.Request{Provider: "able"}}, r.project)
	everyRow := r.connect(bridge.MCPOptions{}, r.project)
	id, before := h.background()
	r.configure("tools: {helper: {provider: codex, model: new}}")
	_, after := h.background()
	equal(r, "models", before.Model+" "+after.Model, "old new")

	r.configure("maxDepth: 0")
	everyRow.call("subagent_codex", task()).fails("DEPTH_EXCEEDED")
	everyRow.call("helper", task()).fails("removed from the configuration")
	r.configure("maxDeth: 1")
	h.call("subagent", task()).fails("INVALID_REQUEST", "config.yaml:1:1")
	before.answer("Unharmed.")
	h.call("wait_agent", args{"agent_ids": []string{id}}).succeeds("Unharmed.")
}

func TestAWritingChildStaysInsideTheHostsRoots(t *testing.T) {
	r := newRig(t)
	outside, spaced := r.directory(), filepath.Join(r.project, "a b")
	r.must(os.Mkdir(spaced, 0o700))
	r.must(os.Symlink(outside, filepath.Join(r.project, "link")))
	inProject := provider("able")
	inProject.Defaults.Workspace = r.project
	rooted, rootless, pinned := r.host(), r.connect(provider("able")), r.connect(inProject, outside)
	here, err := filepath.Abs(".")
	r.must(err)
	here, err = filepath.EvalSymlinks(here)
	r.must(err)
	const read, write = "read-only", "workspace-write"
	for _, test := range []struct {
		host                                *host
		permission, cwd, workspace, refusal string
	}{
		{rooted, write, "", r.project, ""},
		{rooted, write, "a b", spaced, ""},
		{rooted, read, outside, outside, ""},
		{rooted, write, outside, "", "UNAUTHORIZED"},
		{rooted, write, "..", "", "UNAUTHORIZED"},
		{rooted, write, "link", "", "UNAUTHORIZED"},
		{rooted, read, "missing", "", "INVALID_REQUEST"},
		{r.connect(provider("able"), spaced), write, "", spaced, ""},
		{r.connect(provider("able"), r.project, outside), write, outside, outside, ""},
		{rootless, read, "", here, ""},
		{rootless, write, outside, outside, ""},
		{rootless, write, "", "", "needs cwd"},
		{rootless, write, ".", "", "needs cwd"},
		{pinned, write, "", r.project, ""},
		{pinned, write, outside, "", "UNAUTHORIZED"},
		// A provider that enforces nothing may write.
		{r.connect(provider("plain"), r.project), "", outside, "", "UNAUTHORIZED"},
	} {
		replies := test.host.begin(r.ctx, "subagent", task("permission", test.permission, "cwd", test.cwd))
		if test.refusal != "" {
			receive(r, replies).fails(test.refusal)
			continue
		}
		child := r.nextTurn()
		equal(r, "workspace", child.Workspace, test.workspace)
		child.answer("Done.")
		receive(r, replies).succeeds(test.workspace, test.permission)
	}
}

func TestMinorProvidersShareAToolUnlessTheirRowIsWritten(t *testing.T) {
	r := newRig(t)
	const local = "{kind: spawn, baseURL: 'http://127.0.0.1:1', model: m}"
	r.configure("providers: {one: " + local + ", two: " + local + "}\ntools: {subagent_two: {effort: low}, review: {provider: codex, description: Mine.}}")
	h := r.connect(bridge.MCPOptions{}, r.project)
	tools := h.tools()
	equal(r, "tools", names(tools), strings.Replace(controls, "send", "review send", 1)+" subagent subagent_claude_code subagent_codex subagent_two wait_agent workflow")
	equal(r, "the shared tool has the first", slices.Contains(tools["subagent"].Properties["provider"].Enum, "one"), true)
	equal(r, "the user's own review", strings.HasPrefix(tools["review"].description, "Mine."), true)
	h.call("subagent", task("provider", "two")).fails("no provider", "own tool")
	h.call("subagent_one", task("permission", "danger-full-access")).fails("UNAUTHORIZED")
	h.call("subagent", task("provider", "one", "permission", "danger-full-access")).fails("UNAUTHORIZED")
}
