package seam

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/gittest"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/tier"
)

// dir makes a directory beside the workspace.
func (r *rig) dir(name string) string {
	path := filepath.Join(filepath.Dir(r.workspace), name)
	r.must(os.MkdirAll(path, 0o700))
	return path
}

// specOf runs a child that writes, and returns what its provider was given.
func (r *rig) specOf(request Request) (given Spec) {
	r.t.Helper()
	r.fake.open = func(_ context.Context, spec Spec) error { given = spec; return nil }
	if request.Prompt = "work"; request.Permission == "" {
		request.Permission = WorkspaceWrite
	}
	r.run(request)
	return given
}

func TestAddedDirectoriesAreRealAndNeverNested(t *testing.T) {
	r := newRig(t, obedient)
	shared := r.dir("shared")
	r.must(os.Symlink(shared, filepath.Join(r.dir("links"), "link")))
	request := Request{Mode: Continuable, AddDirs: []string{"../links/link", r.dir("shared/inner"), ".", shared}}
	spec := r.specOf(request)
	expect.Equal(t, "the directories", spec.AddDirs, []string{shared})
	expect.Contains(t, spec.Instructions, shared)
	request.Permission = ReadOnly
	expect.Equal(t, "a reader's directories", r.specOf(request).AddDirs, nil)

	request.Permission, request.Prompt = WorkspaceWrite, "work"
	id := r.run(request).ID
	expect.NoError(t, os.RemoveAll(shared), os.Symlink(r.options.Home, shared))
	_, err := r.Send(t.Context(), id, Message{Text: "more"}, SendOptions{})
	if err == nil || !strings.Contains(err.Error(), "has gone or moved") {
		t.Errorf("a resume with a link in the directory's place gave %v", err)
	}

	r.fake.oneDirectory = true
	_, err = r.Start(t.Context(), withDefaults(request))
	refused(t, err, CodeUnsupportedCapability, "addDirs")
}

func TestNoAddedDirectoryIsAWayOut(t *testing.T) {
	r := newRig(t, obedient)
	user := r.dir("user")
	r.options.Env = []string{"HOME=" + user, "PATH=" + r.dir("tools/bin"), "CODEX_HOME=" + filepath.Join(r.dir("codex"), "not-made-yet")}
	r.moveTo(r.options.Home)
	r.must(os.Symlink(r.options.Home, filepath.Join(r.workspace, "link")))
	r.must(os.Mkdir(filepath.Join(r.workspace, ".git"), 0o700))
	inner := r.dir("outer/inner")
	start := func(workspace, dir string) error {
		_, err := r.Start(t.Context(), withDefaults(Request{Permission: WorkspaceWrite, Workspace: workspace, AddDirs: []string{dir}}))
		return err
	}
	for dir, why := range map[string]string{
		"/": "gateway's home", "link": "gateway's home", "~": "start-up files", r.dir("user/.claude/hooks"): "Claude Code", r.dir("codex"): "Codex",
		r.dir("user/.config"): "git settings", r.dir("tools"): "PATH", ".git": "hooks", r.dir("other/.git/hooks"): "hooks",
	} {
		refused(t, start("", dir), CodeUnauthorized, why)
	}
	refused(t, start(inner, ".."), CodeUnauthorized, "link in the place")
	refused(t, start("", "missing"), CodeInvalidRequest, "make it first")
	r.must(start("", r.dir("user/.gradle")))
}

func TestAChildHandsOnOnlyWhatItWasGiven(t *testing.T) {
	r := newRig(t, obedient)
	shared := r.dir("shared")
	given := Request{Permission: WorkspaceWrite, AddDirs: []string{shared}, PassEnv: []string{"OTHER_KEY"}}
	parent, unbounded := r.as(r.start(r.Caller, given)), r.as(r.start(r.Caller, Request{Permission: FullAccess}))
	start := func(by *Caller, dirs, names []string) error {
		_, err := by.Start(t.Context(), withDefaults(Request{Permission: WorkspaceWrite, AddDirs: dirs, PassEnv: names}))
		return err
	}
	r.must(start(parent, given.AddDirs, given.PassEnv))
	r.must(start(unbounded, given.AddDirs, nil))
	refused(t, start(parent, []string{r.dir("other")}, nil), CodeUnauthorized, "that you were given")
	refused(t, start(parent, []string{r.dir("shared/inner")}, nil), CodeUnauthorized, "that you were given")
	refused(t, start(parent, nil, []string{"*"}), CodeUnauthorized, "not passed to you")
	refused(t, start(unbounded, nil, given.PassEnv), CodeUnauthorized, "not passed to you")
}

func TestAVariableIsPassedByItsNameAlone(t *testing.T) {
	r := newRig(t, obedient)
	has := func(spec Spec) bool { return slices.Contains(spec.Env, "OTHER_KEY=foreign-secret") }
	expect.Equal(t, "unasked", has(r.specOf(Request{})), false)
	expect.Equal(t, "asked", has(r.specOf(Request{PassEnv: []string{"OTHER_*"}})), true)
	_, err := r.Start(t.Context(), withDefaults(Request{PassEnv: []string{"OTHER_KEY=foreign-secret"}}))
	refused(t, err, CodeInvalidRequest, "name alone")
	expect.Equal(t, "the error shows the value", strings.Contains(err.Error(), "foreign-secret"), false)
}

func TestOnlyChildrenWithTheSamePowersShareACache(t *testing.T) {
	tier.Default(t)
	r := newRig(t, obedient)
	r.settings.Backends = append(r.settings.Backends, Backend{Name: "other", Provider: r.fake})
	gittest.Dir{T: t, Path: r.workspace}.Init("sub/file", "1")
	owners := map[string]string{}
	for name, request := range map[string]Request{
		"plain": {}, "worktree": {Worktree: true}, "subdirectory": {Workspace: "sub"}, "network": {Network: true}, "provider": {Provider: "other"},
		"directory": {AddDirs: []string{r.dir("shared")}}, "variable": {PassEnv: []string{"OTHER_KEY"}},
		"no shell": {ToolFilter: ToolFilter{Deny: []string{"shell"}}}, "reviewed": {AutoReview: true},
	} {
		cache := r.specOf(request).Cache
		if other, shared := owners[cache]; shared {
			t.Errorf("%s and %s share the cache %q", name, other, cache)
		}
		owners[cache] = name
	}
	expect.Equal(t, "a second worktree's", owners[r.specOf(Request{Worktree: true, Model: "another"}).Cache], "worktree")
	expect.Equal(t, "at full access", r.specOf(Request{Permission: FullAccess}).Cache, "")
}

func TestALinkThatAChildCouldHaveMadeAddsNoDirectory(t *testing.T) {
	r := newRig(t, obedient)
	shared, other := r.dir("shared"), r.dir("other/inner")
	gittest.Dir{T: t, Path: r.workspace}.Init("sub/file", "1")
	r.must(os.Symlink(filepath.Dir(other), filepath.Join(r.workspace, "out")))
	r.must(os.Symlink(other, filepath.Join(shared, "out")))
	for _, request := range []Request{
		{AddDirs: []string{"out"}}, {AddDirs: []string{filepath.Join(r.workspace, "out", "inner")}},
		{AddDirs: []string{"../out"}, Workspace: "sub"}, {AddDirs: []string{"../shared/out", shared}},
	} {
		request.Permission, request.Prompt = WorkspaceWrite, "work"
		_, err := r.Run(t.Context(), withDefaults(request))
		refused(t, err, CodeUnauthorized, "a link that a child could have made")
	}
}
