package door

import (
	"context"
	"errors"
	"path/filepath"
	"reflect"
	"slices"
	"sync/atomic"

	"github.com/dsh-gateway/dsh-gateway/acp/internal/protocol"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/wire"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// A session is what the door holds for one id. Its requests take turns, so its
// fields need no lock.
type session struct {
	door *door
	id   string
	last *ticket // its latest request; needs door.mu

	chat     *seam.Chat // nil unless it is open
	opened   protocol.SessionRequest
	view     view
	settings seam.ChatSettings
	titled   bool
	// handedOver is set until the person is reminded that the session is with another provider than the door's.
	handedOver bool
	// asker is the latest chat, for the runtime's goroutines.
	asker atomic.Pointer[seam.Chat]
}

func (d *door) create(ctx context.Context, request protocol.SessionRequest) (protocol.SessionResponse, error) {
	s := &session{door: d}
	response, err := s.open(ctx, request, func(options seam.ChatOptions) (*seam.Chat, error) {
		return d.service.NewChat(ctx, name, options)
	})
	if err != nil {
		return response, err
	}
	s.id, response.SessionID = s.chat.ID(), s.chat.ID()
	d.mu.Lock()
	defer d.mu.Unlock()
	d.sessions[s.id] = s
	return response, nil
}

func (s *session) load(ctx context.Context, request protocol.SessionRequest) (protocol.SessionResponse, error) {
	return s.restore(ctx, request, s.send)
}

// resume goes through the history too, unseen, for what the session has cost.
func (s *session) resume(ctx context.Context, request protocol.SessionRequest) (protocol.SessionResponse, error) {
	return s.restore(ctx, request, nil)
}

func (s *session) restore(ctx context.Context, request protocol.SessionRequest, send func(any)) (protocol.SessionResponse, error) {
	response, err := s.open(ctx, request, func(options seam.ChatOptions) (*seam.Chat, error) {
		if s.chat != nil && request.Cwd == s.opened.Cwd {
			if reflect.DeepEqual(request.MCPServers, s.opened.MCPServers) && slices.Equal(request.AdditionalDirectories, s.opened.AdditionalDirectories) {
				return s.chat, nil
			}
			if err := s.close(); err != nil { // A runtime takes these only as it starts.
				return nil, err
			}
		}
		return s.door.service.ResumeChat(ctx, name, s.id, options)
	})
	if err != nil {
		return response, err
	}
	defer s.view.begin(send)()
	for event, err := range s.chat.History(ctx) {
		if err != nil {
			return response, errors.Join(err, s.close())
		}
		s.view.replay(s.withImages(event, send != nil))
	}
	return response, nil
}

// withImages fills in the pictures of a message, if they are to be shown. A transcript has only their types.
func (s *session) withImages(event seam.Event, shown bool) seam.Event {
	if len(event.Images) > 0 && shown {
		message, _ := s.door.service.Person("").Message(s.id, event.ID) // The words are worth showing without them.
		event.Images = message.Images
	}
	return event
}

func (s *session) open(ctx context.Context, request protocol.SessionRequest, start func(seam.ChatOptions) (*seam.Chat, error)) (response protocol.SessionResponse, _ error) {
	switch {
	case !filepath.IsAbs(request.Cwd):
		return response, invalid("cwd must be an absolute path, not %q", request.Cwd)
	case request.SystemPrompt != nil:
		return response, invalid("this agent takes no system prompt from its client; start it with --persona instead")
	case slices.ContainsFunc(request.AdditionalDirectories, func(dir string) bool { return !filepath.IsAbs(dir) }):
		return response, invalid("additionalDirectories must be absolute paths, not %q", request.AdditionalDirectories)
	}
	servers, err := serversOf(request.MCPServers)
	if err != nil {
		return response, err
	}
	options := seam.ChatOptions{Request: s.door.defaults, MCPServers: servers, Dirs: request.AdditionalDirectories}
	options.Request.Workspace, options.Request.Approve = request.Cwd, s.approve
	chat, err := start(options)
	if err != nil {
		return response, err
	}
	s.chat, s.opened = chat, request
	s.asker.Store(chat)
	s.view.reset(request.Cwd, s.door.notices.Load())
	if s.settings, err = chat.Settings(ctx); err != nil {
		return response, errors.Join(err, s.close())
	}
	s.handedOver = s.settings.Provider != s.door.defaults.Provider
	// A client takes no update for a session whose id it has yet to learn.
	commands := protocol.Notification[any]{SessionID: chat.ID(), Update: s.commandsUpdate()}
	wire.AfterReply(ctx, func() { s.door.conn.Stream(s.door.lifetime, protocol.MethodUpdate, commands) })
	return protocol.SessionResponse{Modes: modesOf(s.settings), ConfigOptions: optionsOf(s.settings)}, nil
}

func (s *session) close() error {
	if s.chat == nil {
		return nil
	}
	defer func() { s.chat = nil }()
	return s.chat.Close()
}

// send waits for a slow client, and so holds the runtime back.
func (s *session) send(update any) {
	notification := protocol.Notification[any]{SessionID: s.id, Update: update}
	s.door.conn.Stream(s.door.lifetime, protocol.MethodUpdate, notification)
}
