package web

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/bridge"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
)

// serve runs a server on the gateway's home until the test ends.
func serve(t testing.TB, home string, env []string) *Server {
	gateway, err := bridge.Open(bridge.Options{Home: home, Env: env})
	expect.NoError(t, err)
	server, err := Listen(Options{Service: gateway.Service, Home: home, Env: env})
	expect.NoError(t, err)
	ctx, stop := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() { ended <- server.Serve(ctx) }()
	t.Cleanup(func() {
		stop()
		expect.NoError(t, <-ended, gateway.Close())
	})
	return server
}

type headers = map[string]string

type answer struct {
	status int
	header http.Header
	body   string
}

func ask(t *testing.T, method, address, body string, given ...headers) answer {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, address, strings.NewReader(body))
	expect.NoError(t, err)
	for _, each := range given {
		for name, value := range each {
			request.Header.Set(name, value)
		}
	}
	request.Host = request.Header.Get("Host")
	response, err := new(http.Transport).RoundTrip(request)
	expect.NoError(t, err)
	defer func() { _ = response.Body.Close() }()
	var text []byte
	if response.StatusCode != http.StatusSwitchingProtocols {
		text, err = io.ReadAll(response.Body)
		expect.NoError(t, err)
	}
	return answer{response.StatusCode, response.Header, string(text)}
}

// A visit is what a browser has once it has followed the link.
type visit struct {
	home   string
	link   *url.URL
	cookie *http.Cookie
	page   string
	own    headers
}

func newVisit(t *testing.T) visit {
	v := visit{home: t.TempDir()}
	var err error
	v.link, err = url.Parse(serve(t, v.home, []string{"HOME=" + v.home}).Link())
	expect.NoError(t, err)
	v.cookie, err = http.ParseSetCookie(ask(t, "GET", v.link.String(), "").header.Get("Set-Cookie"))
	expect.NoError(t, err)
	origin := "http://" + v.link.Host
	v.page, v.own = origin+v.cookie.Path, headers{"Origin": origin, "Cookie": v.cookie.Name + "=" + v.cookie.Value}
	return v
}

func TestOnlyTheLinkGivesACookie(t *testing.T) {
	v, other := newVisit(t), newVisit(t)
	if c := v.cookie; !c.HttpOnly || c.SameSite != http.SameSiteStrictMode || c.Path == other.cookie.Path || strings.Contains(v.link.String(), c.Value) {
		t.Errorf("the cookie is %v, want it strict, hidden from scripts, on a path of its own, and not the token", c)
	}
	if v.link.Hostname() != "127.0.0.1" {
		t.Errorf("it listens on %s", v.link.Host)
	}
	for _, test := range []struct {
		query  string
		with   headers
		status int
	}{
		{"", nil, 401},
		{"token=", nil, 401},
		{other.link.RawQuery, nil, 401},
		{v.link.RawQuery + "A", nil, 401},
		{v.link.RawQuery, headers{"Host": "rebound.example:" + v.link.Port()}, 403},
		{v.link.RawQuery, headers{"Origin": "https://foreign.example"}, 403},
	} {
		if got := ask(t, "GET", v.own["Origin"]+"/?"+test.query, "", test.with); got.status != test.status || got.header.Get("Set-Cookie") != "" ||
			strings.Contains(fmt.Sprint(got), strings.Trim(v.cookie.Path, "/")) {
			t.Errorf("%+v: got %+v", test, got)
		}
	}
}

func TestStrangersAreRefused(t *testing.T) {
	v, other := newVisit(t), newVisit(t)
	upgrade := headers{"Connection": "Upgrade", "Upgrade": "websocket", "Sec-WebSocket-Version": "13", "Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA=="}
	requests := []struct {
		method, path, body string
		with               headers
		status             int
	}{
		{"GET", "", "", nil, 200},
		{"GET", "main.js", "", nil, 200},
		{"GET", "api/settings", "", nil, 200},
		{"GET", "api/tree", "", upgrade, 101},
		{"PUT", "api/settings/maxDepth", "5", nil, 200},
	}
	for name, stranger := range map[string]struct {
		headers
		status int
	}{
		"no cookie":             {headers{"Cookie": ""}, 401},
		"another run's cookie":  {headers{"Cookie": other.own["Cookie"]}, 401},
		"the token as a cookie": {headers{"Cookie": v.cookie.Name + "=" + v.link.Query().Get("token")}, 401},
		"a foreign host":        {headers{"Host": "rebound.example:" + v.link.Port()}, 403},
		"a foreign origin":      {headers{"Origin": "https://foreign.example"}, 403},
		"another port's origin": {headers{"Origin": other.own["Origin"]}, 403},
		"an opaque origin":      {headers{"Origin": "null"}, 403},
	} {
		for _, r := range requests {
			if got := ask(t, r.method, v.page+r.path, r.body, v.own, r.with, stranger.headers); got.status != stranger.status {
				t.Errorf("%s %q with %s: got %d, want %d", r.method, r.path, name, got.status, stranger.status)
			}
		}
	}
	for _, r := range requests[3:] {
		if got := ask(t, r.method, v.page+r.path, r.body, v.own, r.with, headers{"Origin": ""}); got.status != http.StatusForbidden {
			t.Errorf("%s %q with no origin: got %d", r.method, r.path, got.status)
		}
	}
	if _, err := os.Stat(filepath.Join(v.home, "config.yaml")); err == nil {
		t.Error("a refused request wrote the configuration")
	}

	for _, r := range requests {
		got := ask(t, r.method, v.page+r.path, r.body, v.own, r.with)
		if got.status != r.status {
			t.Errorf("%s %q from the page: got %+v", r.method, r.path, got)
		}
		policy := got.header.Get("Content-Security-Policy")
		for _, want := range []string{"default-src 'none';", "script-src 'self';", "img-src 'self' blob:;", "frame-ancestors 'none';"} {
			if !strings.Contains(policy, want) {
				t.Errorf("the policy of %q is %q, without %q", r.path, policy, want)
			}
		}
	}
}

func TestBadRequestsAreExplained(t *testing.T) {
	v := newVisit(t)
	for _, test := range []struct {
		method, path, body string
		status             int
		want               string
	}{
		{"PUT", "settings/maxDepth", "-1", 400, "maxDepth"},
		{"PUT", "settings/maxDepth", "1.5", 400, "whole number"},
		{"PUT", "settings/providers", "1", 400, "cannot be set this way"},
		{"POST", "children/abcd/messages", "{", 400, "not the expected JSON"},
		{"POST", "children/abcd/messages", `{"text": "Hello."}`, 404, "NOT_FOUND"},
		{"POST", "children/abcd/messages", `{"text": "Look.", "images": [{"mediaType": "image/png", "data": "PHN2Zz4="}]}`, 400, "not a PNG"},
		{"GET", "children/abcd/events?before=x", "", 400, "number of an event"},
		{"GET", "children/abcd/messages/ef/images/0", "", 404, "not found"},
		{"GET", "usage?days=0", "", 400, "from 1 to 366"},
		{"GET", "choices?dir=/no/such", "", 400, "no directory /no/such"},
		{"POST", "children", `{"provider": "spawn", "prompt": "Go.", "passEnv": ["*"]}`, 400, "unknown field"},
		{"POST", "children", `{"provider": "spawn", "prompt": "Go.", "fork": "host"}`, 404, "NOT_FOUND"},
		{"POST", "runs", `{"workflow": "../../script"}`, 400, "there is no workflow"},
		{"POST", "children/abcd/apply", `{"paths": []}`, 400, "no file is chosen"},
		{"GET", "spans?tree=abcd", "", 404, "NOT_FOUND"},
	} {
		if got := ask(t, test.method, v.page+"api/"+test.path, test.body, v.own); got.status != test.status || !strings.Contains(got.body, test.want) {
			t.Errorf("%+v: got %d %s", test, got.status, got.body)
		}
	}
}
