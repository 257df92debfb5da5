package conformance

import (
	"context"
	"io"
	"os/exec"
	"slices"

	"github.com/dsh-gateway/dsh-gateway/seam"
)

// faulty is the reference agent with something wrong. Any field may be nil.
type faulty struct {
	describe func(*seam.Description, []string)
	spec     func(*seam.Spec)
	message  func(*seam.Message)
	// event drops an event by clearing it.
	event func(*seam.Event)
	// ending sees each turn as it ends.
	ending func(*ending)
	// steer replaces the agent's own steering.
	steer func(seam.Message, context.CancelFunc)
	close func(*session)
	// commands are listed in place of the agent's own.
	commands []seam.SlashCommand
	// deaf keeps a cancel from the agent.
	deaf bool
}

// An ending is a turn that is about to be reported.
type ending struct {
	seam.Outcome
	err     error
	session *session
	message seam.Message
	emit    func(seam.Event)
}

// succeed reports the turn as completed, and adds the text to it.
func (e *ending) succeed(text string) {
	e.emit(seam.Event{Type: seam.EventText, ID: "made-up", Text: text})
	e.Outcome, e.err = seam.Outcome{StopReason: seam.Completed}, nil
}

func apply[T any](slip func(*T), value *T) {
	if slip != nil {
		slip(value)
	}
}

func (f faulty) Describe(env []string) seam.Description {
	description := reference{}.Describe(env)
	if f.describe != nil {
		f.describe(&description, env)
	}
	return description
}

func (f faulty) Open(ctx context.Context, spec seam.Spec) (seam.Session, error) {
	apply(f.spec, &spec)
	sound, err := reference{}.Open(ctx, spec)
	if err != nil {
		return nil, err
	}
	return &faultySession{faulty: f, sound: sound.(*session)}, nil
}

type faultySession struct {
	faulty
	sound     *session
	interrupt context.CancelFunc
}

func (s *faultySession) Turn(ctx context.Context, message seam.Message, emit func(seam.Event)) (seam.Outcome, error) {
	if s.deaf {
		ctx = context.WithoutCancel(ctx)
	}
	ctx, s.interrupt = context.WithCancel(ctx)
	defer s.interrupt()
	apply(s.message, &message)
	end := ending{session: s.sound, message: message, emit: emit}
	end.Outcome, end.err = s.sound.Turn(ctx, message, func(event seam.Event) {
		apply(s.event, &event)
		emit(event)
	})
	apply(s.ending, &end)
	return end.Outcome, end.err
}

func (s *faultySession) Steer(ctx context.Context, message seam.Message) error {
	if s.steer == nil {
		return s.sound.Steer(ctx, message)
	}
	s.steer(message, s.interrupt)
	return nil
}

func (s *faultySession) Commands(context.Context) ([]seam.SlashCommand, error) {
	return s.commands, nil
}

func (s *faultySession) RunCommand(ctx context.Context, message seam.Message, emit func(seam.Event)) (seam.Outcome, error) {
	return s.Turn(ctx, message, emit)
}

func (s *faultySession) Close() error {
	apply(s.close, s.sound)
	return s.sound.Close()
}

func onResume(slip func(*seam.Spec)) faulty {
	return faulty{spec: func(s *seam.Spec) {
		if s.Resume != nil {
			slip(s)
		}
	}}
}

func onFork(slip func(*seam.Spec)) faulty {
	return faulty{spec: func(s *seam.Spec) {
		if s.Fork != nil {
			slip(s)
		}
	}}
}

func drops(kind seam.EventType) faulty {
	return faulty{event: func(e *seam.Event) {
		if e.Type == kind {
			*e = seam.Event{}
		}
	}}
}

// A stray is a process with no keeper. Closing it only closes its pipes.
type stray struct {
	*io.PipeReader
	io.WriteCloser
}

func (s stray) Close() error {
	_ = s.WriteCloser.Close()
	return s.PipeReader.Close()
}

// bypassKeeper makes a session start its programs by itself.
func bypassKeeper(spec *seam.Spec) {
	spec.Launch = func(argv []string, env ...string) (io.ReadWriteCloser, error) {
		output, sink := io.Pipe()
		cmd := exec.Command(argv[0], argv[1:]...)
		cmd.Dir, cmd.Env, cmd.Stdout = spec.Workspace, slices.Concat(spec.Env, env), sink
		input, err := cmd.StdinPipe()
		if err != nil {
			return nil, err
		}
		if err := cmd.Start(); err != nil {
			return nil, err
		}
		go func() { sink.CloseWithError(cmd.Wait()) }()
		return stray{output, input}, nil
	}
}
