package sdkrpc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/rules"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/wire"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// The protocol has no way to ask for the server's own choice.
const (
	defaultModelProvider = "deepseek-official"
	defaultModel         = "deepseek-v4-flash"
)

// shutdownGrace is how long a stock server has to answer shutdown.
const shutdownGrace = time.Second

// stockProvider runs any server of the bare protocol. The dialects cannot be told
// apart, so it declares only what all of them honour.
type stockProvider struct{ command []string }

func (p stockProvider) Describe(env []string) driver.Description {
	_, unready := p.program(env)
	return driver.Description{
		Kind:         providerKind,
		Capabilities: driver.Capabilities{Model: true, ModelProvider: true, MaxOutputTokens: true, Fork: true},
		Credentials:  credentials(env),
		Caveats: map[driver.Caveat]string{
			driver.CaveatRepository: "The server decides which of a repository's instruction files and skills it loads.",
			driver.CaveatPrompt:     "The server may act on a /name in a prompt, as dsh does for its skills.",
			driver.CaveatLogin:      "The server decides whether commands see its login.",
		},
		Unready: unready,
	}
}

func (p stockProvider) program(env []string) (string, error) {
	path, err := environ.LookPath(env, environ.ExpandTilde(env, p.command[0]))
	if err != nil {
		return "", fmt.Errorf("cannot run the provider's command: %w; correct it, or remove it to use the pinned dsh", err)
	}
	return filepath.Abs(path)
}

func (p stockProvider) Open(ctx context.Context, spec driver.Spec) (driver.Session, error) {
	program, err := p.program(spec.Env)
	if err != nil {
		return nil, err
	}
	restrictions, err := rules.Read(spec)
	if err != nil {
		return nil, err
	}
	// dsh loads the .env of the directory that it starts in.
	inScratch := []string{"/bin/sh", "-c", `cd "$0" && exec "$@"`, spec.Scratch, program}
	process, err := spec.Launch(slices.Concat(inScratch, p.command[1:]))
	if err != nil {
		return nil, err
	}
	s := &stockSession{session{
		workspace: spec.Workspace, conversation: driver.Conversation{ID: uuid.NewString(), Model: cmp.Or(spec.Model, defaultModel)},
		notices: restrictions.Notices(0),
	}}
	s.conn = wire.Connect(process, wire.Handler{Notify: s.notified})

	params := object{"cwd": spec.Workspace, "provider": cmp.Or(spec.ModelProvider, defaultModelProvider), "model": s.conversation.Model}
	if spec.MaxOutputTokens != 0 {
		params["maxTokens"] = spec.MaxOutputTokens
	}
	var result struct {
		ServerInfo struct{ Name, Version string }
	}
	if err := s.conn.Call(ctx, "initialize", params, &result); err != nil {
		_ = s.conn.Close()
		return nil, fmt.Errorf("the SDK server did not start: %w", plainly(err))
	}
	s.conversation.Runtime = fmt.Sprintf("%.80s %.40s", result.ServerInfo.Name, result.ServerInfo.Version)
	return s, nil
}

// A stockSession is one server process and its one session.
type stockSession struct{ session }

func (s *stockSession) Turn(ctx context.Context, message driver.Message, emit func(driver.Event)) (driver.Outcome, error) {
	t := s.begin(ctx, message.ID, emit)
	defer s.finish(t)
	err := s.run(t, message)
	if _, refused := errors.AsType[*wire.Error](err); refused {
		return driver.Failed(driver.FailureProtocol, "The SDK server refused the prompt: %v", plainly(err)), nil
	}
	switch {
	case err == nil:
		return s.conclude(t), nil
	case ctx.Err() != nil:
		// The protocol has no other way to stop a turn.
		return driver.Outcome{StopReason: driver.Aborted}, s.Close()
	}
	return driver.Outcome{}, err
}

func (s *stockSession) run(t *turn, message driver.Message) error {
	id := s.conversation.ID
	prompt := object{"sessionId": id, "contentBlocks": []object{{"type": "text", "text": message.Text}}}
	if err := s.conn.Call(t.ctx, "session/prompt", prompt, nil); err != nil {
		return err
	}
	s.mu.Lock()
	t.accept()
	s.mu.Unlock()
	for {
		if err := s.await(t.ctx, t, func() bool { return t.settled() || t.gaveUp != nil }); err != nil {
			return err
		}
		if s.holds(func() bool { return t.gaveUp != nil }) {
			return s.Close()
		}
		// A sub-agent that has finished may wake the session. The newer dialect
		// answers when that is over, and the older one refuses after saying so.
		_ = s.conn.Call(t.ctx, "session/wait", object{"sessionId": id}, nil)
		if s.holds(t.settled) {
			return nil
		}
	}
}

// Close asks first, because the end of its input does not stop a stock server.
func (s *stockSession) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), shutdownGrace)
	defer cancel()
	_ = s.conn.Call(ctx, "shutdown", object{}, nil) // It is ended whatever it says.
	return s.conn.Close()
}

// plainly drops the code from a refusal: dsh gives them all the same one.
func plainly(err error) error {
	if refusal, ok := errors.AsType[*wire.Error](err); ok {
		return errors.New(refusal.Message)
	}
	return err
}
