package demo

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
)

const (
	backgroundQuestion = "Have Codex find the release's name in the background, and tell me when it has."
	backgroundTask     = "Take your time, and find the release's name in " + notesFile + "."
)

var noticeLine = regexp.MustCompile(`\[dsh-gateway\] Automatic notice.*`)

// wake has a host end its turn, and hear of its child with no further input.
func (d *demo) wake(ctx context.Context) (err error) {
	name, err := d.nameRelease()
	if err != nil {
		return err
	}
	d.printf("3. A host is woken when its background child ends\n\n   The name is now %s. Claude Code is told: %s\n\n", name, backgroundQuestion)
	host, err := d.world.OpenClaude(ctx, d.server("codex").ForClaude()...)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, host.Close()) }()
	if err := host.Type(backgroundQuestion); err != nil {
		return err
	}
	answer, err := host.Answer()
	if err != nil {
		return err
	}
	d.printf("   It ends its turn while the child still works:\n")
	d.quote(answer)
	close(d.hostIdle)

	woken, err := d.world.Model.Wait(ctx, func(r *scripted.Request) bool { return noticeLine.MatchString(r.Prompt()) })
	if err != nil {
		return fmt.Errorf("the host was not woken: %w", err)
	}
	d.printf("\n   Nobody types anything. The gateway sends it these fixed words:\n")
	d.quote(noticeLine.FindString(woken.Prompt()))
	if answer, err = host.Answer(); err != nil {
		return err
	}
	d.printf("\n   It reads the child's answer, and says:\n")
	d.quote(answer)
	d.printf("\n")
	if !strings.Contains(answer, name) {
		return fmt.Errorf("the name %s did not reach the host", name)
	}
	return nil
}

func (d *demo) wakeScript(request *scripted.Request) (reply scripted.Reply, ok bool) {
	switch step := request.Step(); {
	case request.Said(scripted.User, backgroundTask) && step == 0:
		return readNotes(request), true
	case request.Said(scripted.User, backgroundTask):
		return scripted.Reply{Text: "The notes say: " + releaseIn(request.LastResult()), Hold: d.hostIdle}, true
	case !request.Said(scripted.User, backgroundQuestion):
		return reply, false
	case step == 0:
		return scripted.Do(scripted.Named("subagent", map[string]any{"description": "Find the name meanwhile", "prompt": backgroundTask, "run_in_background": true})), true
	case step == 1:
		return scripted.Say("Codex is looking. I will tell you when it is done."), true
	case step == 2:
		return scripted.Do(scripted.Named("wait_agent", nil)), true
	}
	return scripted.Say("Codex is done. " + releaseIn(request.LastResult())), true
}
