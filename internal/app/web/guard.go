package web

import (
	"crypto/rand"
	"crypto/subtle"
	"net/http"
	"slices"
	"strings"
)

const (
	cookieName = "dsh-gateway"
	useTheLink = "Open the link that dsh-gateway ui printed. Each run has its own."
)

// contentPolicy lets the page load only its own files, and turn no text into markup.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// A guard lets in only a browser that has opened the link.
type guard struct {
	host           string
	token, session string
	// prefix is the random path of the page. A browser sends a host's cookies to
	// all of its ports, so only a path that they cannot guess keeps ours from
	// other servers on 127.0.0.1.
	prefix string
	// child is the one that the link opens, if any.
	child string
}

func newGuard(host, child string) guard {
	return guard{host: strings.TrimSuffix(host, ":80"), token: rand.Text(), session: rand.Text(), prefix: "/" + strings.ToLower(rand.Text()[:16]), child: child}
}

func (g guard) origin() string { return "http://" + g.host }

func (g guard) link() string { return g.origin() + "/?token=" + g.token }

func (g guard) protect(next http.Handler) http.Handler {
	next = http.StripPrefix(g.prefix, next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range map[string]string{
			"Content-Security-Policy":      contentPolicy,
			"Cross-Origin-Opener-Policy":   "same-origin",
			"Cross-Origin-Resource-Policy": "same-origin",
			"Referrer-Policy":              "same-origin",
			"X-Content-Type-Options":       "nosniff",
			"X-DNS-Prefetch-Control":       "off",
			"Cache-Control":                "no-store",
		} {
			w.Header().Set(name, value)
		}
		switch {
		case r.Host != g.host:
			http.Error(w, "This is not the address that dsh-gateway ui printed. Open that link.", http.StatusForbidden)
		case !g.ownOrigin(r):
			http.Error(w, "Only the page itself may ask this.", http.StatusForbidden)
		case r.URL.Path == "/" && same(r.URL.Query().Get("token"), g.token):
			g.admit(w)
		case r.URL.Path == "/return.js":
			http.ServeFileFS(w, r, embedded, "page/return.js")
		case r.URL.Path == "/" && r.URL.RawQuery == "":
			writePage(w, http.StatusUnauthorized, `<script src="return.js"></script>`+useTheLink)
		case !slices.ContainsFunc(r.CookiesNamed(cookieName), func(c *http.Cookie) bool { return same(c.Value, g.session) }):
			http.Error(w, useTheLink, http.StatusUnauthorized)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// ownOrigin requires an Origin of whatever acts or streams. Browsers leave it out
// of plain reads, whose answers they keep from other origins.
func (g guard) ownOrigin(r *http.Request) bool {
	origin := r.Header.Get("Origin")
	return origin == g.origin() || origin == "" && r.Method == http.MethodGet && r.Header.Get("Upgrade") == ""
}

// admit exchanges the token for the cookie. It does not redirect: that would go
// on with a navigation from another site, which carries no strict cookie.
func (g guard) admit(w http.ResponseWriter) {
	http.SetCookie(w, &http.Cookie{Name: cookieName, Value: g.session, Path: g.prefix + "/", HttpOnly: true, SameSite: http.SameSiteStrictMode})
	w.Header().Set("Refresh", "0; url="+strings.TrimSuffix(g.prefix+"/#"+g.child, "#"))
	writePage(w, http.StatusOK, "")
}

func writePage(w http.ResponseWriter, status int, markup string) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = w.Write([]byte(`<!doctype html><meta name="color-scheme" content="light dark"><title>dsh-gateway</title>` + markup))
}

func same(given, secret string) bool {
	return subtle.ConstantTimeCompare([]byte(given), []byte(secret)) == 1
}
