package codex

import (
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

// answering returns the address of a server that has one answer to everything.
func answering(t *testing.T, status int, body string) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

// storeExpiredLogin saves a made-up ChatGPT login, which its server will not renew.
func (b *bench) storeExpiredLogin() {
	server := answering(b.t, http.StatusUnauthorized, `{"error": {"code": "refresh_token_expired"}}`)
	b.spec.Env = append(b.spec.Env, "CODEX_REFRESH_TOKEN_URL_OVERRIDE="+server)
	b.configure(fmt.Sprintf("chatgpt_base_url = %q", server))
	claims := `{"exp": 1, "email": "a@example.invalid", "https://api.openai.com/auth": {"chatgpt_plan_type": "plus", "chatgpt_account_id": "a"}}`
	token := "e30." + base64.RawURLEncoding.EncodeToString([]byte(claims)) + ".c2ln"
	b.write(filepath.Join(b.Home, ".codex/auth.json"), fmt.Sprintf(`{"auth_mode": "chatgpt", "last_refresh": "2020-01-01T00:00:00Z",
		"tokens": {"id_token": %[1]q, "access_token": %[1]q, "refresh_token": "made-up", "account_id": "a"}}`, token))
}

func (b *bench) examine() seam.Checkup {
	b.t.Helper()
	found, err := New(Options{}).(seam.Examiner).Examine(b.t.Context(), b.spec)
	expect.NoError(b.t, err)
	return found
}

func TestKeyDoesNotStandInForALogin(t *testing.T) {
	for name, c := range map[string]struct {
		arrange func(*bench)
		says    string
	}{
		"rejected refresh token": {(*bench).storeExpiredLogin, "sign in again"},
		"damaged login":          {func(b *bench) { b.write(filepath.Join(b.Home, ".codex/auth.json"), "{") }, "sign in again"},
		"forced method":          {func(b *bench) { b.configure(`forced_login_method = "chatgpt"`) }, "forced_login_method"},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, seam.FullAccess)
			b.useOpenAI()
			c.arrange(b)
			got := runTurn(t.Context(), b.open(), nil)
			got.expect(t, seam.Errored, seam.FailureAuth)
			expect.Contains(t, got.Diagnostic, c.says, "codex login")
			expect.Equal(t, "model requests", len(b.Model.Requests()), 0)
			expect.Contains(t, b.examine().NoLogin, c.says)
		})
	}
}

func TestLoginThatTheSettingsRuleOutDoesNotBarAKey(t *testing.T) {
	for _, setting := range []string{`forced_login_method = "api"`, `cli_auth_credentials_store = "ephemeral"`} {
		t.Run(setting, func(t *testing.T) {
			b := newBench(t, seam.FullAccess)
			b.useOpenAI()
			b.storeExpiredLogin()
			b.configure(setting)
			expect.Contains(t, strings.Join(b.run().texts(seam.EventNotice), "\n"), "billed to the API key")
		})
	}
}

func TestBilledKeyIsNamed(t *testing.T) {
	b := newBench(t, seam.FullAccess)
	b.useOpenAI()
	expect.Contains(t, strings.Join(b.run().texts(seam.EventNotice), "\n"), "billed to the API key in OPENAI_API_KEY")
}
