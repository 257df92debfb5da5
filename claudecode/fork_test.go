package claudecode_test

import (
	"context"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/uuid"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// checkpoint is the conversation as the latest turn left it.
func (c *child) checkpoint() *seam.Conversation {
	reports := c.eventsOf(seam.EventSession)
	return reports[len(reports)-1].Conversation
}

func TestForkTakesTheHistoryAndNothingElse(t *testing.T) {
	c := newChild(t, func(r *scripted.Request) scripted.Reply {
		switch prompt := r.Prompt(); {
		case strings.HasSuffix(prompt, "Fail."):
			return scripted.Fail(http.StatusUnauthorized, "No.")
		case strings.HasSuffix(prompt, "Hang."):
			return scripted.Hang("Half")
		}
		return scripted.Say("done")
	})
	c.setenv("CLAUDE_CODE_MAX_RETRIES=0")
	c.spec.Persist, c.spec.Instructions, c.spec.Model = true, "You keep a lighthouse.", "claude-haiku-4-5"
	c.complete("First.")
	c.turn(c.ctx, message("Fail."))
	failed := c.checkpoint()
	ctx, cancel := context.WithCancel(c.ctx)
	defer cancel()
	said := ""
	c.onEvent = func(event seam.Event) {
		if event.Type != seam.EventText {
			return
		}
		if said += event.Text; said == "Half" { // It comes in pieces.
			cancel()
		}
	}
	c.turn(ctx, message("Hang."))
	interrupted := c.checkpoint()

	// The source stays open throughout.
	c.write("pier/README.md", "")
	c.spec.Instructions, c.spec.Model, c.spec.Workspace = "You pilot a ferry.", "", c.Path("pier")
	check := func(what, has, lacks string) {
		t.Helper()
		c.session = nil
		r := c.complete("Go on.")
		if !r.Said(scripted.User, "First.") || !r.Contains(has) || r.Contains(lacks) {
			t.Errorf("%s has the history %+v, want %q and not %q", what, r.Messages, has, lacks)
		}
		if !r.Contains("ferry") || r.Contains("lighthouse") || !r.Contains(c.spec.Workspace) {
			t.Errorf("%s lacks its own persona or directory: %s", what, r.System)
		}
		if !strings.HasPrefix(r.Model, "claude-") || strings.Contains(r.Model, "haiku") {
			t.Errorf("%s runs %s, want the default model", what, r.Model)
		}
		if input := c.spent().Usage.InputTokens; input == nil || *input != int64(scripted.DefaultUsage.Input) {
			t.Errorf("%s does not count its own tokens alone", what)
		}
		expect.NoError(t, c.session.Close())
	}
	c.spec.Fork, c.spec.Persist = failed, false
	check("a one-shot fork", "Fail.", "Hang.")
	if saved, _ := filepath.Glob(filepath.Join(c.Home, ".claude", "projects", "*", "*.jsonl")); len(saved) != 1 {
		t.Errorf("the saved sessions are %q, want only the source", saved)
	}
	c.spec.Fork, c.spec.Persist = interrupted, true
	check("a continuable fork", "Half", "Never said.")
	c.spec.Fork, c.spec.Resume = nil, c.checkpoint()
	check("a resumed fork", "Half", "Never said.")

	c.spec.Fork, c.spec.Resume = &seam.Conversation{ID: failed.ID, Checkpoint: uuid.NewString()}, nil
	if c.open() == nil {
		t.Error("a fork at a message that was never saved opened")
	}
}
