package cli

import (
	"context"
	"flag"
	"fmt"
	"io"
	"net"
	"path/filepath"
	"regexp"
	"sync"

	"github.com/dsh-gateway/dsh-gateway/internal/testing/browsertest"
)

var (
	role, having = browsertest.Role, browsertest.With
	linkPattern  = regexp.MustCompile(`(http://(127\.0\.0\.1:\d+)/\?token=\w+)\s`)
)

// link waits for the page's link, and also returns its host.
func (p *process) link() (link, host string) {
	p.w.t.Helper()
	var found []string
	p.w.until("the link", func() bool {
		found = linkPattern.FindStringSubmatch(p.stdout.String())
		return found != nil
	})
	return found[1], found[2]
}

// A tab shows the page of a real dsh-gateway ui.
type tab struct {
	*browsertest.Page
	w    *world
	line *line
	ui   *process
}

func (w *world) browse() tab {
	w.t.Helper()
	ui := w.spawn("ui", "--no-open")
	link, host := ui.link()
	line := w.lineTo(host)
	return tab{browsertest.Open(w.t, w.World, link, line.Addr().String()), w, line, ui}
}

// script returns what some JavaScript gives in the page, as text.
func (t tab) script(expression string) string {
	t.w.t.Helper()
	return t.Read("", "evaluate", "(async () => String(await ("+expression+")))()")
}

// enter goes to a control with the keyboard, and works it.
func (t tab) enter(selector string) {
	t.w.t.Helper()
	t.TabTo(selector)
	t.Press("Enter")
}

func (t tab) open(id string) {
	t.w.t.Helper()
	t.Click("#row-" + id)
	t.Sees(having(".heading", id), ".entry")
}

const messageBox = ".composer textarea"

// submit writes a message, and pushes a button.
func (t tab) submit(button, text string) {
	t.w.t.Helper()
	t.Do(messageBox, "fill", text)
	t.Push(button)
}

// send is submit for a message that must be accepted.
func (t tab) send(button, text string) {
	t.w.t.Helper()
	t.submit(button, text)
	t.Lacks(".composer [aria-busy]")
	equal(t.w, "the problem and the draft", t.Read(".composer .problem", "textContent")+t.Read(messageBox, "inputValue"), "")
}

var screenshots = flag.String("screenshots", "", "save pictures of the page in this `directory`")

// view checks that the page fits a window, and takes its picture if asked to.
func (t tab) view(name, scheme string, width int) {
	t.w.t.Helper()
	t.Do("", "emulateMedia", map[string]string{"colorScheme": scheme})
	t.Do("", "setViewportSize", map[string]int{"width": width, "height": 1012})
	equal(t.w, "what overflows in "+name, t.script(`[...document.querySelectorAll("html, .scroller, .top")].filter((e) => e.scrollWidth > e.clientWidth).map((e) => e.tagName + e.className)`), "")
	if *screenshots != "" {
		t.Do("body", "hover", map[string]any{"position": map[string]int{"x": 1, "y": 1}})
		t.Do("", "screenshot", map[string]string{"path": filepath.Join(*screenshots, name+".png")})
	}
}

// views is view in both themes, wide and as on a phone.
func (t tab) views(name string) {
	t.w.t.Helper()
	for _, width := range []int{360, 1280} {
		for _, scheme := range []string{"dark", "light"} {
			t.view(fmt.Sprint(name, "-", scheme, "-", width), scheme, width)
		}
	}
}

// A line carries the browser's connections to the server, and can be cut.
type line struct {
	net.Listener
	mu   sync.Mutex
	up   context.Context
	drop context.CancelFunc
}

func (w *world) lineTo(host string) *line {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	w.must(err)
	w.t.Cleanup(func() { _ = listener.Close() })
	l := &line{Listener: listener}
	l.mend(w.ctx)
	go func() {
		for {
			browser, err := listener.Accept()
			if err != nil {
				return
			}
			go l.carry(browser, host)
		}
	}()
	return l
}

func (l *line) carry(browser net.Conn, host string) {
	defer func() { _ = browser.Close() }()
	l.mu.Lock()
	ctx, end := context.WithCancel(l.up)
	l.mu.Unlock()
	defer end()
	server, err := new(net.Dialer).DialContext(ctx, "tcp", host)
	if err != nil {
		return
	}
	defer func() { _ = server.Close() }()
	go func() { _, _ = io.Copy(server, browser); end() }()
	go func() { _, _ = io.Copy(browser, server); end() }()
	<-ctx.Done()
}

func (l *line) mend(ctx context.Context) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.up, l.drop = context.WithCancel(ctx)
}
