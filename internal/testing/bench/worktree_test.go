package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/testing/gittest"
)

// BenchmarkWorktree times a start in a worktree, until the child has taken its prompt.
func BenchmarkWorktree(b *testing.B) { atBothSizes(b, timeWorktree) }

func timeWorktree(b *testing.B, scale int) {
	tracked, included := 20_000*scale, 30_000*scale
	w := newWorld(b)
	checkout, byHand := gittest.Dir{T: b, Path: w.Workspace}, filepath.Join(w.Dir, "by-hand")
	checkout.Git("config", "gc.auto", "0") // It would go on in the background.
	checkout.Init(append(sources("src", tracked), ".gitignore", "node_modules/\n", ".worktreeinclude", "node_modules/\n")...)
	checkout.Git("gc", "--quiet") // As in a clone, the objects are in a pack.
	checkout.Write(sources("node_modules", included)...)

	took := inTurnAt(scale, func() latency {
		began := time.Now()
		id := strings.TrimSpace(w.gateway("start", "-p", "instant", "--worktree", question))
		took, result := since(began), w.gateway("wait", "--json", id)
		w.contains(result, fmt.Sprintf(`"included":{"files":%d,`, included))
		w.contains(result, `"files":[]`) // No tracked file is missing.
		w.quiet()
		return took
	}, func() latency {
		began := time.Now()
		w.launch("git", "worktree", "add", "--quiet", "--detach", byHand).finish()
		w.launch("cp", "-a", "node_modules", byHand).finish()
		took := since(began)
		w.must(os.RemoveAll(byHand))
		checkout.Git("worktree", "prune")
		return took
	})
	compare(fmt.Sprintf("A worktree of %d tracked and %d included files, against `git worktree add` and `cp -a`", tracked, included), took[0], took[1], atMost(1))
}

// sources returns the names and contents of different files, ten to a directory, of 4 KB on average.
func sources(top string, count int) (files []string) {
	for i := range count {
		var content strings.Builder
		for line := range 1 + i%200 {
			fmt.Fprintf(&content, "export const value%d_%d = compute(%d);\n", i, line, i*line)
		}
		files = append(files, fmt.Sprintf("%s/part%d/dir%d/file%d.js", top, i/200, i/10, i), content.String())
	}
	return files
}
