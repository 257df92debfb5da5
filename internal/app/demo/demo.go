// Package demo has real Claude Code and real Codex delegate to each other through
// this executable, in a scratch world whose model is a script.
package demo

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/adapter/runtimes"
	"github.com/dsh-gateway/dsh-gateway/internal/app/display"
	"github.com/dsh-gateway/dsh-gateway/internal/sim/scratch"
	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

const (
	notesFile = "NOTES.md"
	question  = "Ask the other agent what this release is called."
	task      = "Read " + notesFile + " and tell me the release's name."
	// sceneLimit allows for a slow machine's first start of a large program.
	sceneLimit = 3 * time.Minute
)

const opening = `This demo runs the real Claude Code, the real Codex and the real gateway.
The MODEL IS SCRIPTED: no account is used, and nothing is spent. Everything happens in a
scratch project with a scratch home, so your settings and logins are not touched.

`

const closing = `
To use it for real, with your own logins:

    go install ./cmd/dsh-gateway   # in the clone
    dsh-gateway setup              # Claude Code and Codex can now call each other
    dsh-gateway run -p codex "Explain this repository"
`

// Run installs the runtimes under root if they are missing, and tells the story
// on w. It fails unless each scene really came out as told.
func Run(ctx context.Context, root string, w io.Writer) error {
	return stage(ctx, root, w, func(d *demo) error {
		if err := play(ctx, d.story()...); err != nil {
			return err
		}
		d.printf(closing)
		return nil
	})
}

// stage builds the scratch world for as long as perform runs.
func stage(ctx context.Context, root string, w io.Writer, perform func(*demo) error) (err error) {
	d := &demo{w: w, hostIdle: make(chan struct{})}
	d.printf(opening)
	for _, runtime := range []runtimes.Runtime{runtimes.Codex, runtimes.ClaudeSDK} {
		if err := runtime.Install(ctx, root, os.Environ(), w); err != nil {
			return err
		}
	}
	if d.gateway, err = os.Executable(); err != nil {
		return err
	}
	if d.world, err = scratch.New(scratch.Options{Script: d.script, Runtimes: root}); err != nil {
		return err
	}
	return errors.Join(perform(d), d.world.Close())
}

type scene = func(context.Context) error

func (d *demo) story() []scene {
	return []scene{
		d.delegation("1. Claude Code delegates to Codex", d.world.ClaudeParent, "codex"),
		d.delegation("2. Codex delegates to Claude Code", d.world.CodexParent, "claude-code"),
		d.wake,
		d.fix,
		d.refusal,
	}
}

func play(ctx context.Context, scenes ...scene) error {
	for _, scene := range scenes {
		limited, cancel := context.WithTimeout(ctx, sceneLimit)
		err := scene(limited)
		cancel()
		if err != nil {
			return errors.Join(ctx.Err(), err)
		}
	}
	return nil
}

// script plays both models. It cannot see the workspace, so the release's name can
// only come from the file, by way of the child.
func (d *demo) script(request *scripted.Request) scripted.Reply {
	if reply, ok := d.wakeScript(request); ok {
		return reply
	}
	if reply, ok := fixScript(request); ok {
		return reply
	}
	if reply, ok := teamScript(request); ok {
		return reply
	}
	isChild := request.Said(scripted.User, task)
	switch {
	case isChild && request.Step() == 0:
		return readNotes(request)
	case isChild:
		return scripted.Say("The notes say: " + releaseIn(request.LastResult()))
	case request.Step() == 0:
		return scripted.Do(scripted.Named("subagent", map[string]string{"description": "Find the release's name", "prompt": task}))
	case strings.Contains(request.LastResult(), "still running"):
		return scripted.Do(scripted.Named("wait_agent", nil))
	}
	return scripted.Say("The other agent found it. " + releaseIn(request.LastResult()))
}

// readNotes prefers Claude Code's own tool, since its commands ask where it has no sandbox.
func readNotes(request *scripted.Request) scripted.Reply {
	if request.Offers("Read") {
		return scripted.Do(scripted.Named("Read", map[string]string{"file_path": notesFile}))
	}
	return scripted.Do(scripted.Shell("cat " + notesFile))
}

func releaseIn(text string) string {
	const lead = "The release is called "
	_, rest, _ := strings.Cut(text, lead)
	name, _, _ := strings.Cut(rest, ".")
	return lead + name + "."
}

type demo struct {
	w       io.Writer
	world   *scratch.World
	gateway string
	// hostIdle is closed when the host that is to be woken has ended its turn.
	hostIdle chan struct{}
}

func (d *demo) printf(format string, args ...any) { _, _ = fmt.Fprintf(d.w, format, args...) }

func (d *demo) quote(text string) {
	for line := range strings.Lines(display.Safe(strings.TrimSpace(text))) {
		d.printf("      │ %s\n", strings.TrimRight(line, "\n"))
	}
}

func (d *demo) nameRelease() (string, error) {
	name := "Heron-" + rand.Text()[:4]
	return name, d.world.WriteFile(notesFile, "The release is called "+name+".\n")
}

func (d *demo) server(provider string) scratch.MCPServer {
	return scratch.MCPServer{Name: "gateway", Command: []string{d.gateway, "mcp", "-p", provider}}
}

func (d *demo) delegation(title string, parent func(context.Context, scratch.MCPServer, string) *exec.Cmd, provider string) scene {
	return func(ctx context.Context) error {
		name, err := d.nameRelease()
		if err != nil {
			return err
		}
		d.printf("%s\n\n   %s holds a name made up just now, %s. The parent has the MCP server\n", title, notesFile, name)
		d.printf("   \"dsh-gateway mcp -p %s\", and is told: %s\n\n", provider, question)
		answer, err := output(parent(ctx, d.server(provider), question))
		if err != nil {
			return err
		}
		transcript, err := d.latestTranscript(ctx, provider)
		if err != nil {
			return err
		}
		d.printf("   What the %s child did, from \"dsh-gateway logs\":\n", provider)
		d.quote(transcript)
		d.printf("\n   The parent's answer:\n")
		d.quote(answer)
		d.printf("\n")
		if !strings.Contains(answer, name) {
			return fmt.Errorf("the name %s did not reach the parent; the transcript above shows how far it got", name)
		}
		return nil
	}
}

func (d *demo) latestTranscript(ctx context.Context, provider string) (string, error) {
	listing, err := output(d.world.Command(ctx, d.gateway, "ls", "--json"))
	if err != nil {
		return "", err
	}
	var children []seam.Child
	if err := json.Unmarshal([]byte(listing), &children); err != nil {
		return "", err
	}
	if len(children) == 0 || children[len(children)-1].Provider != provider {
		requests := d.world.Model.Requests()
		return "", fmt.Errorf("no %s child was started; the parent was told: %s", provider, requests[len(requests)-1].LastResult())
	}
	return output(d.world.Command(ctx, d.gateway, "logs", children[len(children)-1].ID))
}

func (d *demo) refusal(ctx context.Context) error {
	args := []string{"run", "-p", "codex", "--max-output-tokens", "100", "Be brief."}
	d.printf("5. What a runtime cannot honour is refused, not ignored\n\n   $ dsh-gateway %s\n", display.ShellWords(args...))
	before := len(d.world.Model.Requests())
	command := d.world.Command(ctx, d.gateway, args...)
	said, _ := command.CombinedOutput() // Its status is checked below.
	d.quote(string(said))
	status, requests := command.ProcessState.ExitCode(), len(d.world.Model.Requests())-before
	d.printf("\n   It exited with status %d, after %d model requests.\n", status, requests)
	if status != 3 || requests != 0 {
		return errors.New("the request was not refused as it should have been")
	}
	return nil
}

func output(command *exec.Cmd) (string, error) {
	out, err := command.Output()
	if failure, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%s: %w\n%s%s", command.Args[0], err, out, failure.Stderr)
	}
	return string(out), err
}
