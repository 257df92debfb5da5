package acp

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dsh-gateway/dsh-gateway/acp/internal/protocol"
)

// terminalLogin is the type of a method that is a command for a person, and no request.
const terminalLogin = "terminal"

// authenticate uses the row's method. The gateway never picks one itself, as a method may
// open a browser or store a key.
func (s *session) authenticate(ctx context.Context) error {
	id := s.row.AuthMethod
	if id == "" {
		return nil
	}
	usable := func(method protocol.AuthMethod) bool { return method.ID == id && method.Type != terminalLogin }
	if !slices.ContainsFunc(s.handshake.AuthMethods, usable) {
		return fmt.Errorf("the agent has no authMethod %q that the gateway can call; correct or remove it (it offers %s)", id, cmp.Or(s.authMethods(), "none"))
	}
	return s.call(ctx, protocol.MethodAuthenticate, protocol.AuthenticateRequest{MethodID: id}, new(any))
}

// authMethods lists those that a row could name.
func (s *session) authMethods() string {
	var offered []string
	for _, method := range s.handshake.AuthMethods {
		if method.Type != terminalLogin {
			offered = append(offered, strings.TrimSuffix(fmt.Sprintf("%q (%s)", method.ID, cmp.Or(method.Name, method.Description)), " ()"))
		}
	}
	return strings.Join(offered, ", ")
}

// authAdvice is for an agent that has asked to be authenticated.
func (s *session) authAdvice() string {
	switch offered := s.authMethods(); {
	case offered == "":
		return ""
	case s.row.AuthMethod != "":
		return fmt.Sprintf(" The provider's authMethod is %q, and the agent offers %s.", s.row.AuthMethod, offered)
	default:
		return " If you are logged in, set the provider's authMethod to one of those that the agent offers: " + offered + "."
	}
}

// login says how to log in.
func (s *session) login() string {
	if s.preset.login != "" {
		return s.preset.login
	}
	var ways []string
	for _, method := range s.handshake.AuthMethods {
		way := cmp.Or(method.Description, method.Name)
		if method.Type == terminalLogin {
			way = "run `" + strings.Join(slices.Concat(s.command, method.Args), " ") + "`"
		}
		ways = append(ways, way)
	}
	advice := "Log in with the agent's own program"
	if ways != nil {
		advice += " (" + strings.Join(ways, "; ") + ")"
	}
	return advice + ", or list the variable that holds its key under the provider's passEnv."
}
