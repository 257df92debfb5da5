package runner

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/internal/core/command"
	"github.com/dsh-gateway/dsh-gateway/internal/core/plan"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/excerpt"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/proc"
)

// maxScriptOutput bounds what is kept of a setup's or a check's output, in bytes.
const maxScriptOutput = 16 << 10

// shell returns one that keeps to p, within this activation. alsoWrite may be empty.
func (r *Runner) shell(ctx context.Context, p *plan.Plan, alsoWrite string) (*command.Shell, error) {
	origin, err := r.config.Trees.Original(p.Request.Workspace)
	if err != nil {
		return nil, err
	}
	journal := r.config.Journal
	return command.New(ctx, command.Site{
		Home: r.config.Trees.Home, Origin: origin, AlsoWrite: alsoWrite, Env: r.config.Env,
		Scratch: journal.Files().Scratch(), Lease: journal.Lease(), Mark: r.setup.mark(),
	}, *p)
}

// An ending is how a script went.
type ending struct {
	status int
	output string
	cut    error // why it has no status, if it has none
}

func (e ending) passed() bool { return e.cut == nil && e.status == 0 }

func (e ending) String() string {
	switch {
	case e.cut != nil:
		return fmt.Sprintf("was cut short (%v)", e.cut)
	case e.status != 0:
		return fmt.Sprintf("failed with exit status %d", e.status)
	}
	return "passed"
}

// runScript runs a person's command line, and ends it if it falls silent.
func (s *setup) runScript(ctx context.Context, shell *command.Shell, script string) (e ending) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := newDeadline(silenceTimeout(s.Backend), "it printed nothing for %v, the silenceTimeout", cancel, nil)
	output := &scriptOutput{silence: silence, stream: environ.Stream{Masker: s.secrets}, kept: excerpt.Writer{Limit: maxScriptOutput}}
	e.status, e.cut = shell.Run(ctx, []string{"bash", "-c", script}, proc.Streams{Stdout: output, Stderr: output})
	silence.stop()
	_, _ = io.WriteString(&output.kept, output.stream.End())
	e.output = strings.TrimRight(output.kept.String(), "\n")
	return e
}

// A scriptOutput masks before it cuts, since half a secret could not be masked.
type scriptOutput struct {
	silence *deadline
	stream  environ.Stream
	kept    excerpt.Writer
}

func (o *scriptOutput) Write(p []byte) (int, error) {
	o.silence.restart()
	_, err := io.WriteString(&o.kept, o.stream.Next(string(p)))
	return len(p), err
}
