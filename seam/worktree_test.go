package seam

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/core/policy"
	"github.com/dsh-gateway/dsh-gateway/internal/core/store"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/gittest"
)

// newTreeRig works in a checkout. Its children take each NAME=CONTENT in a message
// as a file to write, and then are obedient.
func newTreeRig(t *testing.T) (*rig, gittest.Dir) {
	checkout := gittest.New(t, "a.txt", "a", "sub/b.txt", "b")
	r := newRig(t, func(f fakeTurn) (Outcome, error) {
		lines := strings.Split(f.Text, "\n")
		for word := range strings.FieldsSeq(lines[len(lines)-1]) {
			if name, content, ok := strings.Cut(word, "="); ok {
				if err := os.WriteFile(filepath.Join(f.spec.Workspace, name), []byte(content), 0o600); err != nil {
					return Outcome{}, err
				}
			}
		}
		return obedient(f)
	})
	r.Caller = r.service.Person(checkout.Path)
	return r, checkout
}

func inTree(prompt string) Request {
	return Request{Prompt: prompt, Worktree: true, Permission: WorkspaceWrite, Mode: Continuable}
}

func (r *rig) apply(by *Caller, id string) Applied {
	r.t.Helper()
	applied, err := by.Apply(r.t.Context(), id)
	r.must(err)
	return applied
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func TestAWorktreeFollowsItsChild(t *testing.T) {
	r, checkout := newTreeRig(t)
	checkout.Write("a.txt", "dirty")
	result := r.run(inTree("look"))
	id, tree := result.ID, result.Worktree
	if tree.Files == nil || len(tree.Files) > 0 || exists(tree.Path) || tree.Head != checkout.Git("rev-parse", "HEAD") || tree.Base == tree.Head {
		t.Fatalf("an unchanged worktree must go, and name its base: %+v", tree)
	}
	if applied := r.apply(r.Caller, id); applied.Already || len(applied.Files) > 0 {
		t.Errorf("applying no change gave %+v", applied)
	}
	early := r.run(Request{Fork: id, Prompt: "early=1", Permission: WorkspaceWrite})
	gittest.Dir{T: t, Path: early.Workspace}.Expect("a.txt", "dirty", "early", "1")

	checkout.Write("a.txt", "later")
	r.send(id, "one=1", SendOptions{})
	if got := r.result(id).Worktree.Files; !slices.Equal(got, []FileChange{{Path: "one", Status: "added"}}) {
		t.Errorf("after a resume the changes are %v", got)
	}
	gittest.Dir{T: t, Path: tree.Path}.Expect("a.txt", "dirty", "early", gittest.Gone)
	if fork := r.run(Request{Fork: id, Prompt: "two=2", Permission: WorkspaceWrite}).Worktree; len(fork.Files) != 2 || fork.Base != tree.Base || fork.Path == tree.Path {
		t.Errorf("a fork must have its own copy, with both changes: %+v", fork)
	}

	r.apply(r.Caller, id)
	checkout.Write("one", "mine")
	if again := r.apply(r.Caller, id); !again.Already {
		t.Errorf("a second apply gave %+v", again)
	}
	r.send(id, "three=3", SendOptions{})
	r.result(id)
	r.apply(r.Caller, id)
	checkout.Expect("a.txt", "later", "one", "mine", "two", gittest.Gone, "three", "3")

	if pruned, err := r.Prune(t.Context(), PruneOptions{}); err != nil || len(pruned.Deleted) > 0 {
		t.Errorf("a change that has been edited over may be nowhere else, but prune gave %+v, %v", pruned, err)
	}
	checkout.Write("one", "1")
	pruned, err := r.Prune(t.Context(), PruneOptions{})
	if err != nil || !slices.Equal(pruned.Deleted, []string{id}) || len(pruned.Unapplied) != 2 || exists(r.service.desk.Trees.Home.Tree(id)) {
		t.Errorf("prune must take only the applied one: %+v, %v", pruned, err)
	}
	r.apply(r.Caller, early.ID) // It outlives its source.
	_, err = r.Prune(t.Context(), PruneOptions{Unapplied: true})
	if left, _ := os.ReadDir(r.service.desk.Trees.Home.Trees()); err != nil || len(left) > 0 {
		t.Errorf("pruning everything left %v, %v", left, err)
	}
}

func TestIgnoredWorkOutlastsItsTurnAndAPrune(t *testing.T) {
	r, checkout := newTreeRig(t)
	checkout.Write(".gitignore", "*.log\n")
	result, idle := r.run(inTree("report.log=1")), r.run(inTree("look"))
	pruned, err := r.Prune(t.Context(), PruneOptions{OlderThan: -time.Hour})
	if want := (Pruned{Deleted: []string{idle.ID}, Unapplied: []string{result.ID}, Caches: 1}); err != nil || !reflect.DeepEqual(pruned, want) {
		t.Errorf("got %+v, %v, want %+v", pruned, err, want)
	}
	gittest.Dir{T: t, Path: result.Worktree.Path}.Expect("report.log", "1")
}

func TestAFailedStartLeavesNoWorktree(t *testing.T) {
	r, _ := newTreeRig(t)
	r.fake.open = func(context.Context, Spec) error { return errors.New("broken") }
	_, err := r.Start(t.Context(), withDefaults(inTree("look")))
	refused(t, err, CodeStartFailed, "broken")
	if left, err := os.ReadDir(r.service.desk.Trees.Home.Trees()); err != nil || len(left) > 0 {
		t.Errorf("left %v, %v", left, err)
	}
	_, err = r.service.Person(t.TempDir()).Start(t.Context(), withDefaults(inTree("look")))
	refused(t, err, CodeInvalidRequest, "not in a git checkout")
}

func TestWorkInAWorktreeSurvivesACrash(t *testing.T) {
	r, checkout := newTreeRig(t)
	owner := r.anotherService()
	id := r.start(owner.Person(checkout.Path), inTree("half=done hang"))
	_, err := r.Apply(t.Context(), id)
	refused(t, err, CodeInvalidRequest, "still running")
	crash(owner)

	changes, err := r.Diff(t.Context(), id)
	if err != nil || !changes.Unapplied || !strings.Contains(changes.Patch, "+done") {
		t.Errorf("got %+v, %v", changes, err)
	}
	if result := r.result(id); result.Failure != FailureCrash || result.Worktree.Base != changes.Base || changes.Base == "" {
		t.Errorf("the result must still name the worktree: %+v", result)
	}
	r.apply(r.Caller, id)
	checkout.Expect("half", "done")
}

func TestAgentsUseWorktreesWithinTheirPermission(t *testing.T) {
	r, checkout := newTreeRig(t)
	host := r.service.Host("editor", checkout.Path)
	as := func(id string) *Caller {
		return r.service.as(policy.Caller{Role: policy.Child, ID: id, Workspace: r.get(id).Workspace})
	}
	settled := func(by *Caller, request Request) string {
		id := r.start(by, request)
		r.until(id, func(_ *store.Tx, child *store.Child) bool { return child.Phase == store.Settled })
		return id
	}
	request := inTree("hang")
	request.Workspace = "sub"
	parent := r.start(host, request)
	home := gittest.Dir{T: t, Path: r.get(parent).Workspace}

	plain := settled(as(parent), Request{Prompt: "plain=1", Permission: WorkspaceWrite})
	_, err := as(parent).Diff(t.Context(), plain)
	refused(t, err, CodeInvalidRequest, "no worktree of its own")
	r.apply(as(parent), settled(as(parent), inTree("nested=1")))
	home.Expect("plain", "1", "nested", "1")

	_, err = as(parent).Apply(t.Context(), settled(as(parent), inTree("in=1 ../out=1")))
	refused(t, err, CodeUnauthorized, "outside where you may write")
	home.Expect("in", gittest.Gone, "../out", gittest.Gone)

	request.Workspace = checkout.Path
	_, err = as(parent).Start(t.Context(), withDefaults(request))
	refused(t, err, CodeUnauthorized, "inside your workspace")
	_, err = host.Start(t.Context(), withDefaults(Request{Permission: WorkspaceWrite, Workspace: home.Path}))
	refused(t, err, CodeUnauthorized, "gateway's own settings")

	reader := r.start(host, Request{Mode: Continuable})
	_, err = as(reader).Apply(t.Context(), settled(as(reader), Request{Prompt: "look", Worktree: true}))
	refused(t, err, CodeUnauthorized, "read-only")
	_, err = as(reader).Diff(t.Context(), parent)
	refused(t, err, CodeUnauthorized, "not one of your descendants")

	r.must(host.Stop(t.Context(), parent))
	checkout.Write("sub/plain", "mine")
	_, err = host.Apply(t.Context(), parent)
	refused(t, err, CodeConflict, `"sub/plain"`)
	checkout.Write("sub/plain", gittest.Gone)
	_, err = host.ApplyWith(t.Context(), parent, ApplyOptions{Branch: "mine"})
	refused(t, err, CodeUnauthorized, "only a person may make a branch")
	r.apply(host, parent)
	checkout.Expect("sub/plain", "1", "sub/nested", "1")
}

func TestAPruneReportsWorkWhoseChildTheStoreHasLost(t *testing.T) {
	r, _ := newTreeRig(t)
	result := r.run(inTree("only=here"))
	r.execute("DELETE FROM children")
	for _, options := range []PruneOptions{{}, {Unapplied: true, DryRun: true}, {Unapplied: true}} {
		pruned, err := r.Prune(t.Context(), options)
		listed := map[bool][]string{true: pruned.Deleted, false: pruned.Unapplied}[options.Unapplied]
		if err != nil || !slices.Equal(listed, []string{result.ID}) || exists(result.Worktree.Path) == (options == PruneOptions{Unapplied: true}) {
			t.Errorf("%+v gave %+v, %v", options, pruned, err)
		}
	}
}
