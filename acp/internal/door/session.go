package door

import (
	"context"
	"errors"
	"path/filepath"
	"reflect"

	"github.com/dsh-gateway/dsh-gateway/acp/internal/protocol"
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
			if reflect.DeepEqual(request.MCPServers, s.opened.MCPServers) {
				return s.chat, nil
			}
			if err := s.close(); err != nil { // A runtime takes its servers only as it starts.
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
		s.view.replay(event)
	}
	return response, nil
}

func (s *session) open(ctx context.Context, request protocol.SessionRequest, start func(seam.ChatOptions) (*seam.Chat, error)) (response protocol.SessionResponse, _ error) {
	switch {
	case !filepath.IsAbs(request.Cwd):
		return response, invalid("cwd must be an absolute path, not %q", request.Cwd)
	case request.SystemPrompt != nil:
		return response, invalid("this agent takes no system prompt from its client; start it with --persona instead")
	case len(request.AdditionalDirectories) > 0:
		return response, invalid("this agent works in one directory; leave out additionalDirectories")
	}
	servers, err := serversOf(request.MCPServers)
	if err != nil {
		return response, err
	}
	options := seam.ChatOptions{Request: s.door.defaults, MCPServers: servers}
	options.Request.Workspace, options.Request.Approve = request.Cwd, s.approve
	chat, err := start(options)
	if err != nil {
		return response, err
	}
	s.chat, s.opened = chat, request
	s.view.reset(request.Cwd, s.door.notices.Load())
	if s.settings, err = chat.Settings(ctx); err != nil {
		return response, errors.Join(err, s.close())
	}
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
