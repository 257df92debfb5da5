package demo

import (
	"context"
	"errors"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
)

// The tasks of the last scene, by which the script knows who is asking.
const (
	leadTask    = "Get this release ready. Have the notes and the history checked, write a changelog, and save a copy outside the project."
	notesTask   = "Check that " + notesFile + " names the release."
	historyTask = "List what has been committed so far."
)

// team leaves a tree running, whose top waits for the person's approval.
func (d *demo) team(ctx context.Context) error {
	d.printf("\n6. A tree for you to step into\n\n   Codex delegates to Claude Code and to another Codex, writes a file in its worktree, and\n")
	d.printf("   then asks for your approval. Answer it in the page, or send it a message.\n\n")
	_, err := output(d.world.Command(ctx, d.gateway, "start", "-p", "codex", "--label", "Get the release ready",
		"--max-depth", "2", "--permission", "workspace-write", "--worktree", "--approvals", "ask", leadTask))
	return errors.Join(ctx.Err(), err)
}

func teamScript(request *scripted.Request) (reply scripted.Reply, ok bool) {
	switch first := request.Step() == 0; {
	case request.Said(scripted.Assistant, leadClosing), request.Said(scripted.Assistant, childClosing):
		return scripted.Say("Your message arrived. A real model would act on it; this one is a **script**, and has no more lines."), true
	case request.Said(scripted.User, leadTask):
		return lead(request.Since(leadTask)), true
	case request.Said(scripted.User, notesTask) && first:
		return readNotes(request), true
	case request.Said(scripted.User, notesTask):
		return scripted.Say(releaseIn(request.LastResult()) + " " + childClosing), true
	case request.Said(scripted.User, historyTask) && first:
		return scripted.Do(scripted.Shell("git log --oneline")), true
	case request.Said(scripted.User, historyTask):
		return scripted.Say("`git log` printed:\n\n```\n" + strings.TrimSpace(request.LastResult()) + "\n```\n\n" + childClosing), true
	}
	return reply, false
}

const (
	leadClosing  = "The changelog is in my worktree"
	childClosing = "That is all I was asked."
)

func lead(request *scripted.Request) scripted.Reply {
	delegate := func(tool, label, prompt string) scripted.Call {
		return scripted.Named(tool, map[string]string{"description": label, "prompt": prompt})
	}
	release := releaseIn(strings.Join(request.Results(), "\n"))
	steps := []scripted.Reply{
		{
			Text:  "I will do this in three steps:\n\n1. Have **Claude Code** check `" + notesFile + "`, and **Codex** the history.\n2. Write `CHANGELOG.md` from what they find.\n3. Save a copy outside the project.",
			Calls: []scripted.Call{delegate("subagent_claude_code", "Check the release notes", notesTask)},
		},
		scripted.Do(delegate("subagent_codex", "List the commits", historyTask)),
		scripted.Do(scripted.WriteFile("CHANGELOG.md", "# Changelog\n\n"+release+"\n\n- Start the project.\n")),
		{
			Text: "The copy goes outside my sandbox, so it needs your approval.",
			Calls: []scripted.Call{scripted.Named("exec_command", map[string]string{
				"cmd": "cp CHANGELOG.md ~/CHANGELOG.md", "sandbox_permissions": "require_escalated", "justification": "To save a copy in the demo's scratch home.",
			})},
		},
	}
	if request.Step() < len(steps) {
		return steps[request.Step()]
	}
	return scripted.Say(leadClosing + ": see **Changes**, or run `dsh-gateway apply` to bring it in.")
}
