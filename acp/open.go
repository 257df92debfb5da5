package acp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/acp/internal/protocol"
	"github.com/dsh-gateway/dsh-gateway/internal/adapter/capture"
	"github.com/dsh-gateway/dsh-gateway/internal/adapter/mcpserve"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/environ"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/rules"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/version"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/wire"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// toolServer is the MCP server of the gateway's tools. The agent may be a
// gateway too, or have one registered, so the name is not the usual one.
const toolServer = "host-gateway"

// open starts the agent and its conversation.
func (s *session) open(ctx context.Context) (err error) {
	var prepared preparation
	if s.preset.prepare != nil {
		if prepared, err = s.preset.prepare(s.spec); err != nil {
			return err
		}
	}
	restrictions, err := rules.Read(s.spec)
	if err == nil && s.row.Confine {
		err = s.confine(ctx, restrictions)
	}
	if err != nil {
		return err
	}
	servers, err := s.servers()
	if err != nil {
		return err
	}
	instructions, err := s.instructions(prepared.blind, restrictions)
	if err != nil {
		return err
	}
	if level := s.spec.Permission; level == driver.ReadOnly || level == driver.WorkspaceWrite {
		pinned, err := environ.Pin(s.spec.Env, s.spec.Scratch)
		if err != nil {
			return err
		}
		prepared.env = append(prepared.env, pinned...)
	}
	command := s.command
	if s.confined != nil {
		command = slices.Concat(s.confined.prefix, command)
	}
	stream, err := s.spec.Launch(command, prepared.env...)
	if err != nil {
		return err
	}
	s.conn = wire.Connect(stream, wire.Handler{Notify: s.notified, Request: s.requested})
	if err := s.initialize(ctx); err != nil {
		return err
	}
	if err := s.authenticate(ctx); err != nil {
		return err
	}
	request := sessionRequest{protocol.SessionRequest{Cwd: s.spec.Workspace, MCPServers: servers}, prepared.meta}
	switch {
	case instructions == "":
	case s.handshake.AgentCapabilities.Session.SystemPrompt != nil:
		request.SystemPrompt = &protocol.SystemPrompt{Mode: "append", Content: []protocol.ContentBlock{protocol.Text(instructions)}}
	case s.spec.Resume == nil:
		s.preamble = instructions
	}
	return s.openConversation(ctx, request)
}

type sessionRequest struct {
	protocol.SessionRequest
	Meta object `json:"_meta,omitempty"`
}

func (s *session) initialize(ctx context.Context) error {
	err := s.call(ctx, protocol.MethodInitialize, protocol.InitializeRequest{
		ProtocolVersion: protocol.Version,
		ClientInfo:      protocol.Implementation{Name: "dsh-gateway", Version: version.String()},
		// Without notices, agents put their warnings into the answer.
		ClientCapabilities: protocol.ClientCapabilities{Session: protocol.ClientSessionCapabilities{Notices: &struct{}{}}},
	}, &s.handshake)
	if got := s.handshake.ProtocolVersion; err == nil && got != protocol.Version {
		return fmt.Errorf("the agent speaks version %d of ACP, and the gateway version %d; use a release of the agent that has both", got, protocol.Version)
	}
	return err
}

// openConversation leaves the session with an id. What a load replays is
// dropped, as no turn is running.
func (s *session) openConversation(ctx context.Context, request sessionRequest) error {
	method, offered := protocol.MethodNewSession, s.handshake.AgentCapabilities
	if resume := s.spec.Resume; resume != nil {
		switch request.SessionID = resume.ID; {
		case offered.Session.Resume != nil:
			method = protocol.MethodResumeSession
		case offered.LoadSession:
			method = protocol.MethodLoadSession
		default:
			return errors.New("the agent no longer offers to load or resume a session; start a new child")
		}
	}
	var response protocol.SessionResponse
	if err := s.call(ctx, method, request, &response); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.id, s.options, s.modes = cmp.Or(request.SessionID, response.SessionID), response.ConfigOptions, response.Modes
	if s.id == "" {
		return fmt.Errorf("%w: the new session has no id", wire.ErrProtocol)
	}
	if s.spec.Resume != nil {
		_ = json.Unmarshal(s.spec.Resume.State, &s.state) // A conversation that has cost nothing has none.
	}
	return nil
}

// call is for the requests that set a session up. It explains a refusal.
func (s *session) call(ctx context.Context, method string, params, result any) error {
	err := s.conn.Call(ctx, method, params, result)
	if refusal, ok := errors.AsType[*wire.Error](err); ok {
		cause := s.refused(refusal).Diagnostic
		if refusal.Code == protocol.CodeAuthRequired || method == protocol.MethodAuthenticate {
			cause += s.authAdvice()
		}
		return fmt.Errorf("the agent refused %s: %s", method, cause)
	}
	return err
}

// servers starts to serve the gateway's tools, and lists every MCP server.
func (s *session) servers() ([]protocol.MCPServer, error) {
	listed := []protocol.MCPServer{}
	for _, server := range s.spec.MCPServers {
		if server.Name == toolServer {
			return nil, &driver.Error{Code: driver.CodeInvalidRequest, Message: "the MCP server name " + toolServer + " is the gateway's own; rename yours"}
		}
		listed = append(listed, wireServer(server))
	}
	s.tools = slices.Clone(s.spec.Tools)
	if s.spec.Schema != nil {
		s.capture = capture.New(s.spec.Schema)
		s.tools = append(s.tools, s.capture.Tool())
	}
	if len(s.tools) == 0 {
		return listed, nil
	}
	own, stop, err := s.serveTools()
	if err != nil {
		return nil, err
	}
	own.Name, s.stopTools = toolServer, stop
	return append(listed, wireServer(own)), nil
}

func (s *session) serveTools() (driver.MCPServer, func(), error) {
	if s.confined != nil {
		return mcpserve.Loopback(s.tools)
	}
	return mcpserve.Stdio(s.tools, s.spec.Scratch)
}

func wireServer(server driver.MCPServer) protocol.MCPServer {
	if len(server.Command) == 0 {
		return protocol.MCPServer{Type: "http", Name: server.Name, URL: server.URL, Headers: nameValues(server.Headers)}
	}
	return protocol.MCPServer{Name: server.Name, Command: server.Command[0], Args: server.Command[1:], Env: nameValues(server.Env)}
}

func nameValues(values map[string]string) []protocol.NameValue {
	pairs := []protocol.NameValue{}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		pairs = append(pairs, protocol.NameValue{Name: name, Value: values[name]})
	}
	return pairs
}

// runtime returns the agent's name and version.
func (s *session) runtime() string {
	return strings.TrimSpace(s.handshake.AgentInfo.Name + " " + s.handshake.AgentInfo.Version)
}
