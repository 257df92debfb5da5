package codex

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// dieAfter leaves Codex's files as if it had been killed when it had written
// that many records of text.
func (b *bench) dieAfter(records int, text string) {
	home := filepath.Dir(b.CodexConfig)
	files, _ := filepath.Glob(filepath.Join(home, "sessions/*/*/*/*"))
	saved, err := os.ReadFile(files[0])
	lines := strings.SplitAfter(string(saved), "\n")
	first := slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, text) })
	expect.NoError(b.t, err, os.WriteFile(files[0], []byte(strings.Join(lines[:first+records], "")), 0o600))
	indexes, _ := filepath.Glob(filepath.Join(home, "thread_history*")) // Codex builds them again.
	for _, index := range indexes {
		expect.NoError(b.t, os.Remove(index))
	}
}

func TestAMessageThatIsGivenAgainIsInTheHistoryOnce(t *testing.T) {
	for name, c := range map[string]struct {
		records int
		next    seam.Message
		copies  int
	}{
		"saved":                          {1, seam.Message{ID: "cut", Text: "Second."}, 1},
		"saved and listed":               {2, seam.Message{ID: "cut", Text: "Second."}, 1},
		"not given again":                {2, seam.Message{ID: "next", Text: "Third."}, 1},
		"neither listed nor given again": {1, seam.Message{ID: "next", Text: "Third."}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, seam.ReadOnly, scripted.Say("Yes."))
			b.spec.Persist, b.spec.Instructions = true, "Be a heron."
			b.spec.Filter.Deny = []string{toolShell}
			session := b.open()
			b.spec.Resume = runTurn(t.Context(), session, nil).of(seam.EventSession)[0].Conversation
			_, err := session.Turn(t.Context(), seam.Message{ID: "cut", Text: "Second."}, func(seam.Event) {})
			expect.NoError(t, err, session.Close())
			before := b.lastRequest()
			b.dieAfter(c.records, "Second.")

			outcome, err := b.open().Turn(t.Context(), c.next, func(seam.Event) {})
			expect.NoError(t, err)
			expect.Equal(t, "the outcome", outcome.StopReason, seam.Completed)
			last := b.lastRequest()
			expect.Equal(t, "copies", strings.Count(string(last.Body), "Second."), c.copies)
			expect.Contains(t, string(last.Body), "Go.", "Be a heron.", c.next.Text)
			expect.Equal(t, "the filtered tools", last.Tools, before.Tools)
			expect.Equal(t, "the instructions", last.System, before.System)
		})
	}
}
