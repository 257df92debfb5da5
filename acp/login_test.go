package acp

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/acp/internal/protocol"
	"github.com/dsh-gateway/dsh-gateway/internal/sys/wire"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

var offersLogins = object{"protocolVersion": 1, "agentCapabilities": object{"loadSession": true}, "authMethods": []object{
	{"id": "cached-token", "name": "Saved login"}, {"id": "browser", "name": "Browser"}, {"id": "tui", "name": "Terminal", "type": "terminal"},
}}

func TestAuthenticateComesBeforeEachSession(t *testing.T) {
	for _, resume := range []*seam.Conversation{nil, {ID: "s"}} {
		f := &fakeAgent{t: t, answers: object{protocol.MethodInitialize: offersLogins, protocol.MethodAuthenticate: object{}}}
		session, err := New(Options{Command: os.Args[:1], AuthMethod: "cached-token"}).Open(t.Context(), f.spec(seam.Spec{Resume: resume}))
		expect.NoError(t, err)
		expect.NoError(t, session.Close())
		expect.Equal(t, "the second request", strings.Split(f.requests(), "\n")[1], `authenticate {"methodId":"cached-token"}`)
	}
}

func TestAFailedLoginNamesTheMethods(t *testing.T) {
	for _, c := range []struct {
		method, refuses, want string
		called                bool
	}{
		{"", protocol.MethodNewSession, "set the provider's authMethod", false},
		{"cached", protocol.MethodNewSession, `no authMethod "cached"`, false},
		{"tui", protocol.MethodNewSession, `no authMethod "tui"`, false},
		{"browser", protocol.MethodAuthenticate, "refused authenticate", true},
	} {
		f := &fakeAgent{t: t, answers: object{protocol.MethodInitialize: offersLogins, c.refuses: &wire.Error{Code: protocol.CodeAuthRequired}}}
		_, err := New(Options{Command: os.Args[:1], AuthMethod: c.method}).Open(t.Context(), f.spec(seam.Spec{}))
		expect.Contains(t, fmt.Sprint(err), c.want, `"cached-token" (Saved login), "browser" (Browser)`)
		expect.Equal(t, "whether authenticate was called with "+c.method, strings.Contains(f.requests(), "methodId"), c.called)
	}
}
