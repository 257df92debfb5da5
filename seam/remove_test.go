package seam

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/core/store"
	"github.com/dsh-gateway/dsh-gateway/internal/core/transcript"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
)

func (r *rig) remove(id string, force bool) []string {
	r.t.Helper()
	deleted, err := r.Remove(r.t.Context(), []string{id}, force)
	r.must(err)
	return deleted
}

func TestRemoveDeletesOneWholeTreeAndItsText(t *testing.T) {
	r := newRig(t, obedient)
	r.run(Request{Label: "bystander", Prompt: "done"})
	top := r.start(r.Caller, Request{Prompt: "hang", Mode: Continuable})
	below := r.start(r.as(top), Request{Prompt: "a regrettable password"})
	r.result(below)

	for _, force := range []bool{false, true} {
		_, err := r.Remove(t.Context(), []string{top}, force)
		refused(t, err, CodeConflict, "stop it first")
		_, err = r.Remove(t.Context(), []string{below}, force)
		refused(t, err, CodeInvalidRequest, "name its top, "+top)
	}
	_, err := r.as(top).Remove(t.Context(), []string{below}, true)
	refused(t, err, CodeUnauthorized, "only a person")

	r.must(r.Stop(t.Context(), top))
	expect.Equal(t, "deleted", r.remove(top[:8], false), []string{top, below})
	expect.Equal(t, "what is left", r.search(r.Caller, ScopeAll, Filter{}), "bystander")
	for _, suffix := range []string{"", "-wal"} {
		// Another process reads it, as closing the file here would drop SQLite's locks.
		expect.Equal(t, "its text is in the store"+suffix, bytes.Contains(cat(t, filepath.Join(r.options.Home, store.FileName+suffix)), []byte("regrettable")), false)
	}
	_, err = r.Remove(t.Context(), []string{top}, false)
	refused(t, err, CodeNotFound, "no child")
}

func cat(t *testing.T, path string) []byte {
	t.Helper()
	content, err := exec.CommandContext(t.Context(), "cat", path).Output()
	expect.NoError(t, err)
	return content
}

func TestRemoveLosesNoWorkUnlessForced(t *testing.T) {
	r, _ := newTreeRig(t)
	applied := r.run(inTree("a.txt=new"))
	reader := r.run(Request{Prompt: "nothing"}).ID
	_, err := r.Remove(t.Context(), []string{reader, applied.ID}, false)
	refused(t, err, CodeConflict, "unapplied work (apply it")
	r.apply(r.Caller, applied.ID)
	deleted, err := r.Remove(t.Context(), []string{reader, applied.ID, reader[:8]}, false)
	r.must(err)
	expect.Equal(t, "deleted", deleted, []string{reader, applied.ID})
	expect.Equal(t, "its worktree is there", exists(applied.Worktree.Path), false)

	id := r.start(r.Caller, inTree("c.txt=new hang"))
	r.send(id, "later", SendOptions{})
	path := r.get(id).Worktree.Path
	guest := r.start(r.Caller, Request{Prompt: "hang", Workspace: path})
	r.must(r.Stop(t.Context(), id))
	_, err = r.Remove(t.Context(), []string{id}, true)
	refused(t, err, CodeConflict, "a live child works in the worktree")

	r.must(r.Stop(t.Context(), guest))
	_, err = r.Remove(t.Context(), []string{id}, false)
	refused(t, err, CodeConflict, "a message still waits for "+id+" (resume it")
	refused(t, err, CodeConflict, "unapplied work")
	expect.Equal(t, "its work is there", exists(filepath.Join(path, "c.txt")), true)
	r.remove(id, true)
	expect.Equal(t, "its worktree is there", exists(path), false)
}

func TestSpendingByModelOutlivesItsTrees(t *testing.T) {
	// Each word of a prompt is a model, which spends a token for each of its letters.
	r := newRig(t, func(f fakeTurn) (Outcome, error) {
		for model := range strings.FieldsSeq(f.Text) {
			f.emit(Event{Type: EventSession, Conversation: &Conversation{Model: strings.Trim(model, "?")}})
			f.emit(Event{Type: EventUsage, Usage: &Usage{InputTokens: new(int64(len(model))), CostUSD: new(0.25)}})
		}
		return obedient(f)
	})
	r.must(os.Mkdir(filepath.Join(r.workspace, "sub"), 0o700))
	sub := r.service.Person(filepath.Join(r.workspace, "sub"))
	spending := func(by *Caller, scope Scope, since time.Time) Spending {
		spending, err := by.Spending(scope, since)
		r.must(err)
		return spending
	}
	first := r.run(Request{Prompt: "large tiny large ?"}).ID
	r.result(r.start(sub, Request{Prompt: "tiny"}))
	before := spending(r.Caller, ScopeAll, time.Time{})
	var models []string
	for _, share := range before.Models {
		models = append(models, fmt.Sprintf("%s %d $%v", share.Name, transcript.Tokens(share.Usage), *share.Usage.CostUSD))
	}
	expect.Equal(t, "models", models, []string{"large 10 $0.5", "tiny 8 $0.5", "unknown 1 $0.25"})
	stillAddsUp := func(deleted int64, trees int) {
		t.Helper()
		now := spending(r.Caller, ScopeAll, time.Time{})
		expect.Equal(t, "tokens of deleted trees", transcript.Tokens(now.Deleted), deleted)
		expect.Equal(t, "trees", len(now.Trees), trees)
		now.Trees, now.Deleted = before.Trees, Usage{}
		expect.Equal(t, "the rest", asJSON(now), asJSON(before))
	}

	_, err := r.Prune(t.Context(), PruneOptions{DryRun: true})
	r.must(err)
	stillAddsUp(0, 2)
	r.remove(first, false)
	stillAddsUp(15, 1)
	_, err = r.Prune(t.Context(), PruneOptions{})
	r.must(err)
	stillAddsUp(19, 0)

	for what, test := range map[string]struct {
		got  Spending
		want int64
	}{
		"here":           {spending(r.Caller, ScopeBelow, time.Time{}), 19},
		"a subdirectory": {spending(sub, ScopeWorkspace, time.Time{}), 4},
		"the future":     {spending(r.Caller, ScopeAll, time.Now().Add(time.Hour)), 0},
		"an agent":       {spending(r.service.Host("host", r.workspace), ScopeAll, time.Time{}), 0},
	} {
		expect.Equal(t, what, transcript.Tokens(test.got.Total), test.want)
	}
}

func TestPruneFreesOnlyOldAndUnusedBuildCaches(t *testing.T) {
	r := newRig(t, obedient)
	precious := filepath.Join(r.workspace, "precious")
	r.must(os.WriteFile(precious, nil, 0o600))
	cache := func(name string, age time.Duration) string {
		dir := filepath.Join(r.options.Home, "build-caches", name)
		r.must(os.MkdirAll(filepath.Join(dir, "module"), 0o700))
		r.must(os.Symlink(r.workspace, filepath.Join(dir, "module", "link")))
		r.must(os.Chmod(filepath.Join(dir, "module"), 0o500)) // As Go leaves it.
		r.must(os.Chtimes(dir, time.Time{}, time.Now().Add(-age)))
		return dir
	}
	pruned := func(options PruneOptions) int {
		pruned, err := r.Prune(t.Context(), options)
		r.must(err)
		return pruned.Caches
	}
	live := r.start(r.Caller, Request{Prompt: "hang"})
	old, recent, inUse := cache("old", 48*time.Hour), cache("recent", time.Hour), cache("in use", 0)
	cache("discarded-by-a-prune-that-was-killed", 0)

	expect.Equal(t, "a trial", pruned(PruneOptions{OlderThan: 24 * time.Hour, DryRun: true}), 2)
	expect.Equal(t, "older than a day", pruned(PruneOptions{OlderThan: 24 * time.Hour}), 2)
	expect.Equal(t, "old and recent are there", []bool{exists(old), exists(recent)}, []bool{false, true})
	expect.Equal(t, "of any age", pruned(PruneOptions{}), 1)
	expect.Equal(t, "the live child's is there", exists(inUse), true)
	r.must(r.Stop(t.Context(), live))
	expect.Equal(t, "once it has settled", pruned(PruneOptions{}), 1)
	left, err := os.ReadDir(filepath.Dir(old))
	r.must(err)
	expect.Equal(t, "what is left", len(left), 0)
	expect.Equal(t, "what a link led to is there", exists(precious), true)
}
