package cli

import (
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/tier"
)

func (w *world) claudeSettings(content string) {
	w.must(w.WriteFile(filepath.Join(w.Home, ".claude", "settings.json"), content))
}

func TestClaudesKeyHelperGetsTheCredentialsThatItNames(t *testing.T) {
	w := newWorld(t, cues{"Look.": relay(scripted.Shell(`echo "[$MY_LLM_KEY$SCRIPT_TOKEN$OTHER_SECRET] $HOME"`))})
	w.withhold("ANTHROPIC_API_KEY")
	w.Env = append(w.Env, "MY_LLM_KEY=open-", "SCRIPT_TOKEN=sesame", "OTHER_SECRET=other")
	w.must(os.WriteFile(filepath.Join(w.Home, "my key"), []byte("#!/bin/sh\n# Not OTHER_SECRET.\nenv | grep ^OTHER_\nprintenv SCRIPT_TOKEN\n"), 0o700))
	w.claudeSettings(`{"apiKeyHelper": "printf %s $MY_LLM_KEY; \"$HOME/my key\""}`)
	w.contains(w.run("run", "-p", "claude-code", fullAccess, "Look."), "[] "+w.Home)
	equal(w, "the key", w.lastRequest().Header.Get("X-Api-Key"), "open-sesame")
}

func TestAKeyHelperThatLacksAVariableIsPointedToPassEnv(t *testing.T) {
	tier.All(t)
	w := newWorld(t, cues{"Hello.": scripted.Steps(scripted.Fail(401, "invalid x-api-key"))})
	w.withhold("ANTHROPIC_API_KEY")
	w.Env = append(w.Env, "VAULT_TOKEN=sesame")
	w.replaceProgram("vault", "echo $VAULT_TOKEN")
	w.claudeSettings(`{"apiKeyHelper": "vault read"}`)
	w.contains(w.diagnose(exitFailed, "claude-code")["claude-code login"], "problem: ", "apiKeyHelper", "passEnv")
	failed := w.spawn("run", "-p", "claude-code", "Hello.")
	failed.exits(exitFailed)
	w.contains(failed.stderr.String(), "(auth)", "apiKeyHelper", "passEnv")

	w.configure("providers: {claude-code: {passEnv: [VAULT_TOKEN]}}")
	w.contains(w.diagnose(0, "claude-code")["claude-code login"], "ok: ", "apiKeyHelper")
}

func TestClaudeLogsInThroughGoogleCloud(t *testing.T) {
	w := newWorld(t, cues{"Hello.": say("Heron.")})
	google := httptest.NewTLSServer(http.HandlerFunc(func(rw http.ResponseWriter, _ *http.Request) {
		rw.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(rw, `{"access_token": "from-google", "token_type": "Bearer", "expires_in": 3600}`)
	}))
	defer google.Close()
	w.must(w.WriteFile("../google.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: google.Certificate().Raw}))))
	w.must(w.WriteFile("../subject", "made-up"))
	w.must(w.WriteFile("../google.json", fmt.Sprintf(`{"type": "external_account", "audience": "made-up", "token_url": %q,
		"subject_token_type": "urn:ietf:params:oauth:token-type:jwt", "credential_source": {"file": %q}}`, google.URL+"/token", w.Path("../subject"))))
	w.withhold("ANTHROPIC_")
	w.Env = append(w.Env, "CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD=1", "GOOGLE_APPLICATION_CREDENTIALS="+w.Path("../google.json"),
		"ANTHROPIC_GOOGLE_CLOUD_BASE_URL="+w.Model.URL, "ANTHROPIC_GOOGLE_CLOUD_PROJECT=mine", "ANTHROPIC_GOOGLE_CLOUD_WORKSPACE_ID=mine",
		"CLAUDE_CODE_GOOGLE_CREDENTIAL_HOSTS="+google.Listener.Addr().String(), "NODE_EXTRA_CA_CERTS="+w.Path("../google.pem"),
		// Without these, Google's library would look for a project and a login on the network.
		"GOOGLE_CLOUD_PROJECT=mine", "METADATA_SERVER_DETECTION=none", "GCE_METADATA_HOST="+google.Listener.Addr().String())
	w.contains(w.run("run", "-p", "claude-code", "Hello."), "Heron.")
	equal(w, "the login", w.lastRequest().Header.Get("Authorization"), "Bearer from-google")
}

func TestClaudeLogsInToItsProxy(t *testing.T) {
	w := newWorld(t, cues{"Hello.": say("Heron.")})
	model, err := url.Parse(w.Model.URL)
	w.must(err)
	proxy := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Proxy-Authorization") != "Bearer helped" {
			rw.WriteHeader(http.StatusProxyAuthRequired)
			return
		}
		httputil.NewSingleHostReverseProxy(model).ServeHTTP(rw, r)
	}))
	defer proxy.Close()
	w.claudeSettings(`{"proxyAuthHelper": "echo Bearer helped"}`)
	w.Env = append(w.Env, "CLAUDE_CODE_ENABLE_PROXY_AUTH_HELPER=1", "HTTP_PROXY="+proxy.URL, "ANTHROPIC_BASE_URL=http://model.invalid")
	w.contains(w.run("run", "-p", "claude-code", "Hello."), "Heron.")
}
