package seam

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/core/store"
)

var png = []Image{{Data: []byte("\x89PNG\r\n\x1a\n")}}

// requireNoTrace checks that no record, slot or file of a child is left.
func (r *rig) requireNoTrace() {
	r.t.Helper()
	r.must(r.db.View(func(tx *store.Tx) error {
		if children := tx.All(); len(children) > 0 {
			r.t.Errorf("the store holds %+v", children[0])
		}
		return nil
	}))
	if left, _ := os.ReadDir(r.service.desk.Trees.Home.Runs()); len(left) > 0 {
		r.t.Errorf("files are left: %v", left)
	}
}

func TestUndeclaredCapabilitiesAreRefused(t *testing.T) {
	r := newRig(t, obedient)
	r.must(r.service.Register(Backend{Name: "bare", Provider: &fake{open: func(context.Context, Spec) error {
		t.Error("the runtime was opened")
		return nil
	}}}))
	for missing, request := range map[string]Request{
		"outputSchema": {Schema: json.RawMessage(`{"type":"object"}`)}, "depthLimit": {MaxDepth: new(1)},
		"toolFilter": {ToolFilter: ToolFilter{Allow: []string{}}}, "persona": {Persona: "p"}, "model": {Model: "m"},
		"modelProvider": {ModelProvider: "m"}, "effort": {Effort: "e"}, "maxOutputTokens": {MaxOutputTokens: 1},
		"images": {Images: png}, "continuable": {Mode: Continuable}, "permission read-only": {Permission: ReadOnly},
	} {
		request.Provider = "bare"
		_, err := r.Start(t.Context(), withDefaults(request))
		refused(t, err, CodeUnsupportedCapability, "does not support "+missing+" (providers that do: fake)")
	}
	r.requireNoTrace()
}

func TestBadRequestsAreRefused(t *testing.T) {
	r := newRig(t, obedient)
	schema := func(text string) Request { return Request{Schema: json.RawMessage(text)} }
	for _, test := range []struct {
		request Request
		code    Code
		says    string
	}{
		{Request{Provider: "nobody"}, CodeNoProvider, "the providers are: fake"},
		{Request{MaxDepth: new(0)}, CodeDepthExceeded, "maxDepth is 0"},
		{Request{MaxDepth: new(-1)}, CodeInvalidRequest, "negative"},
		{Request{Prompt: " \n"}, CodeInvalidRequest, "empty"},
		{Request{Prompt: "caf\xe9"}, CodeInvalidRequest, "UTF-8"},
		{Request{Prompt: strings.Repeat("x", 8<<20+1)}, CodeInvalidRequest, "8 MiB"},
		{Request{Images: []Image{{Data: []byte("text")}}}, CodeInvalidRequest, "image 1"},
		{Request{Workspace: "missing"}, CodeInvalidRequest, "does not exist"},
		{Request{Permission: ProviderManaged}, CodeInvalidRequest, "no permission"},
		{Request{Network: true}, CodeInvalidRequest, "workspace-write"},
		{Request{Mode: "twice"}, CodeInvalidRequest, "no mode"},
		{Request{Verify: " \n"}, CodeInvalidRequest, "not only white space"},
		{Request{Verify: "true", VerifyAttempts: 101}, CodeInvalidRequest, "between 1 and 100"},
		{Request{ToolFilter: ToolFilter{Deny: []string{"bash"}}}, CodeUnsupportedCapability, "cat, grep, sh, todo"},
		{schema(`{"type":"array"}`), CodeUnsupportedSchema, "root"},
		{schema(`{"type":"object"} trailing`), CodeUnsupportedSchema, "not JSON"},
		{schema(`{"type":"object","required":1}`), CodeUnsupportedSchema, "not usable"},
		{schema(`{"type":"object","$ref":"file:///nowhere.json"}`), CodeUnsupportedSchema, "not followed"},
		{schema(`{"type":"object","x":` + strings.Repeat("[", 70) + strings.Repeat("]", 70) + "}"), CodeUnsupportedSchema, "nested"},
	} {
		_, err := r.Start(t.Context(), withDefaults(test.request))
		refused(t, err, test.code, test.says)
	}
	r.requireNoTrace()
}

func TestFailedStartsLeaveNothing(t *testing.T) {
	for says, backend := range map[string]Backend{
		"no [secret] here": {Provider: &fake{open: func(context.Context, Spec) error { return errors.New("no own-secret here") }}},
		"died": {Provider: &fake{turn: func(f fakeTurn) (Outcome, error) {
			f.emit(Event{Type: EventNotice, Text: "a warning is no acceptance"})
			return Outcome{}, errors.New("died")
		}}},
		"startTimeout": {StartTimeout: time.Millisecond, Provider: &fake{open: func(ctx context.Context, _ Spec) error {
			<-ctx.Done()
			return ctx.Err()
		}}},
		"did not get going": {StartTimeout: 50 * time.Millisecond, Provider: &fake{turn: func(f fakeTurn) (Outcome, error) {
			<-f.ctx.Done()
			return Outcome{StopReason: Aborted}, nil
		}}},
	} {
		r := newRig(t, nil)
		backend.Name = "fake"
		r.settings.Backends[0] = backend
		_, err := r.Start(t.Context(), withDefaults(Request{}))
		refused(t, err, CodeStartFailed, says)
		r.requireNoTrace()
	}
}

func TestCancelledStartLeavesNoProcess(t *testing.T) {
	r := newRig(t, obedient)
	ctx, cancel := context.WithCancel(t.Context())
	gone := make(chan error)
	r.fake.open = func(ctx context.Context, spec Spec) error {
		process, err := spec.Launch([]string{"cat"})
		if err != nil {
			return err
		}
		go func() { _, err := process.Read(make([]byte, 1)); gone <- err }()
		cancel()
		<-ctx.Done()
		return ctx.Err()
	}
	if _, err := r.Start(ctx, withDefaults(Request{})); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	if err := <-gone; err == nil {
		t.Error("the process is still there")
	}
	r.requireNoTrace()
}

func TestSpecCarriesTheRequest(t *testing.T) {
	var spec Spec
	r := newRig(t, func(f fakeTurn) (Outcome, error) { spec = f.spec; return f.say(f.Images[0].MediaType) })
	r.settings.Backends[0].Model, r.settings.Backends[0].Effort = "default", "low"
	result := r.run(Request{Persona: "Be brief.", Effort: "high", Images: png, ToolFilter: ToolFilter{Allow: []string{"read", "todo"}, Deny: []string{"grep"}}})
	if result.Output != "image/png" || result.Permission != ReadOnly || result.Depth != 1 || result.DepthLimit != "" {
		t.Errorf("result %+v", result)
	}
	if want := (ToolFilter{Allow: []string{"cat", "grep", "todo"}, Deny: []string{"grep"}}); !reflect.DeepEqual(spec.Filter, want) {
		t.Errorf("filter %+v", spec.Filter)
	}
	if spec.Model != "default" || spec.Effort != "high" || spec.Persist || !strings.HasPrefix(spec.Instructions, "Be brief.") {
		t.Errorf("spec %+v", spec)
	}
	if env := strings.Join(spec.Env, " "); strings.Contains(env, "OTHER_KEY") || !strings.Contains(env, "FAKE_KEY") || !slices.Equal(spec.Hidden, []string{"FAKE_KEY"}) {
		t.Errorf("environment %q, hidden %q", spec.Env, spec.Hidden)
	}
}

func TestProviderThatEnforcesNothingSaysSo(t *testing.T) {
	r := newRig(t, obedient)
	r.must(r.service.Register(Backend{Name: "bare", Provider: &fake{turn: obedient}}))
	if result := r.run(Request{Provider: "bare", Prompt: "hi"}); result.Permission != ProviderManaged || result.DepthLimit != "provider-managed" {
		t.Errorf("got %+v", result)
	}
	_, err := r.as(r.start(r.Caller, Request{Permission: WorkspaceWrite})).Start(t.Context(), withDefaults(Request{Provider: "bare"}))
	refused(t, err, CodeUnauthorized, "provider-managed")
}

func TestPermissionOnlyNarrows(t *testing.T) {
	r := newRig(t, obedient)
	r.must(errors.Join(os.Mkdir(filepath.Join(r.workspace, "sub"), 0o700), os.Symlink(t.TempDir(), filepath.Join(r.workspace, "out"))))
	reader, writer := r.as(r.start(r.Caller, Request{})), r.as(r.start(r.Caller, Request{Permission: WorkspaceWrite}))
	for _, test := range []struct {
		by      *Caller
		request Request
		says    string
	}{
		{reader, Request{Permission: WorkspaceWrite}, "your permission is read-only"},
		{r.service.Host("host", r.workspace), Request{Permission: WorkspaceWrite, Workspace: ".."}, "the gateway's own settings"},
		{writer, Request{Permission: FullAccess}, "your permission is workspace-write"},
		{writer, Request{Permission: WorkspaceWrite, Network: true}, "network"},
		{writer, Request{Permission: WorkspaceWrite, Workspace: ".."}, "inside your workspace"},
		{writer, Request{Permission: WorkspaceWrite, Workspace: "out"}, "inside your workspace"},
	} {
		_, err := test.by.Start(t.Context(), withDefaults(test.request))
		refused(t, err, CodeUnauthorized, test.says)
	}
	r.start(writer, Request{Permission: WorkspaceWrite, Workspace: "sub"})
	r.start(reader, Request{Workspace: "out"})
}

func TestDepthCapOnlyTightensBelowARoot(t *testing.T) {
	r := newRig(t, obedient)
	r.settings.MaxDepth = 1
	first := r.start(r.Caller, Request{MaxDepth: new(2)})
	second := r.start(r.as(first), Request{MaxDepth: new(9)})
	_, err := r.as(second).Start(t.Context(), withDefaults(Request{MaxDepth: new(9)}))
	refused(t, err, CodeDepthExceeded, "depth 3, and maxDepth is 2")

	r.settings.MaxDepth = 2
	follower := r.as(r.start(r.Caller, Request{}))
	r.settings.MaxDepth = 1
	_, err = follower.Start(t.Context(), withDefaults(Request{}))
	refused(t, err, CodeDepthExceeded, "maxDepth is 1")
}

func TestRegistry(t *testing.T) {
	r := newRig(t, obedient)
	refused(t, r.service.Register(Backend{Name: "fake", Provider: r.fake}), CodeDuplicateProvider, "fake")
	r.must(r.service.Register(Backend{Name: "extra", Provider: r.fake}))
	id := r.start(r.Caller, Request{Provider: "extra"})
	r.service.Remove("extra")
	_, err := r.Start(t.Context(), withDefaults(Request{Provider: "extra"}))
	refused(t, err, CodeNoProvider, "extra")
	if state := r.get(id).State; state != Running {
		t.Errorf("the removed provider's child is %s", state)
	}
}

func TestLimits(t *testing.T) {
	r := newRig(t, obedient)
	r.settings.MaxActiveSubagents, r.settings.MaxProcesses = 1, 3
	full := func(by *Caller, request Request, says string) {
		t.Helper()
		_, err := by.Start(t.Context(), withDefaults(request))
		refused(t, err, CodeActivationLimit, says)
	}
	doomed := r.anotherService()
	resident := r.start(doomed.Person(r.workspace), Request{Mode: Continuable})
	full(r.Caller, Request{Mode: Continuable}, "maxActiveSubagents is 1")
	full(r.as(resident), Request{Mode: Continuable}, "maxActiveSubagents is 1")
	// A one-shot child takes no slot, and its children have a pool of their own.
	r.start(r.as(r.start(r.Caller, Request{})), Request{Mode: Continuable})
	full(r.Caller, Request{}, "maxProcesses is 3")
	crash(doomed)
	r.start(r.Caller, Request{Mode: Continuable})
}

func TestStartAllCallsNoModelUnlessAllCanStart(t *testing.T) {
	r := newRig(t, func(f fakeTurn) (Outcome, error) {
		t.Errorf("a turn began: %s", f.Text)
		return f.say("Spent.")
	})
	opened := make(chan struct{})
	r.fake.open = func(_ context.Context, spec Spec) error {
		if spec.Model == "" {
			close(opened)
			return nil
		}
		<-opened
		return Errorf(CodeUnsupportedCapability, "no sandbox")
	}
	_, err := r.StartAll(t.Context(), []Request{withDefaults(Request{}), withDefaults(Request{Model: "other"})})
	refused(t, err, CodeUnsupportedCapability, "no sandbox")
	if children, err := r.List(ScopeAll); err != nil || len(children) > 0 {
		t.Errorf("left %v, %v", children, err)
	}
}
