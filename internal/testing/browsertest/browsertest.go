// Package browsertest lets a test use the page in headless Chromium, through
// Playwright. A selector is Playwright's, and an action waits for its element.
// A test fails as soon as the page throws, breaks its content policy, or asks
// another origin for anything.
package browsertest

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scratch"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/scratchtest"
)

//go:embed testdata/driver.mjs
var driver string

// patience only ends a test that would otherwise hang.
const patience = 2 * time.Minute

// A Page is the one tab of its own browser.
type Page struct {
	t       testing.TB
	calls   *json.Encoder
	replies *json.Decoder
}

// Open starts a browser in the world, and follows the link. It can reach only
// the link's address, and does so at via if that is not empty.
func Open(t testing.TB, world *scratch.World, link, via string) *Page {
	t.Helper()
	peers := filepath.Join(filepath.Dir(scratchtest.Peers(t)), "browser")
	chromium, err := exec.LookPath("chromium")
	if _, missing := os.Stat(peers); err != nil || missing != nil {
		t.Fatalf("%v; run scripts/setup, which installs it, or go test -short", errors.Join(err, missing))
	}
	address, err := url.Parse(link)
	if err != nil {
		t.Fatal(err)
	}
	// The test's own context ends before the browser can be closed in order.
	node := world.Command(context.WithoutCancel(t.Context()), "node", "--input-type=module", "-e", driver, peers, chromium, address.Host, cmp.Or(via, address.Host), fmt.Sprint(patience.Milliseconds()))
	node.Stderr = os.Stderr
	in, inErr := node.StdinPipe()
	out, outErr := node.StdoutPipe()
	if err := errors.Join(inErr, outErr, node.Start()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := errors.Join(in.Close(), node.Wait()); err != nil {
			t.Errorf("the browser's driver: %v", err)
		}
	})
	p := &Page{t: t, calls: json.NewEncoder(in), replies: json.NewDecoder(out)}
	p.Do("", "goto", link, map[string]string{"waitUntil": "commit"})
	p.Sees("role=banner")
	return p
}

// Do calls a method of the selector's locator or, with no selector, of the page or a part of it, as in keyboard.press.
func (p *Page) Do(selector, method string, args ...any) {
	p.t.Helper()
	p.call(nil, selector, method, args...)
}

func (p *Page) call(value any, selector, method string, args ...any) {
	p.t.Helper()
	reply := struct {
		Value  any
		Faults []string
	}{Value: value}
	err := p.calls.Encode(map[string]any{"selector": selector, "method": method, "args": args, "wanted": value != nil})
	if err = errors.Join(err, p.replies.Decode(&reply)); err != nil {
		p.t.Fatalf("the browser's driver has ended: %v", err)
	}
	if len(reply.Faults) > 0 {
		p.t.Fatalf("%s %s: %s", method, selector, strings.Join(reply.Faults, "\n"))
	}
}

// Role selects by role and accessible name.
func Role(role, name string) string { return fmt.Sprintf("role=%s[name=%q]", role, name) }

// With selects those that have some text in them.
func With(css, text string) string { return fmt.Sprintf("%s:has-text(%q)", css, text) }

// Click clicks the one element that is selected.
func (p *Page) Click(selector string) {
	p.t.Helper()
	p.Do(selector, "click")
}

// Push clicks the button of this name.
func (p *Page) Push(name string) {
	p.t.Helper()
	p.Click(Role("button", name))
}

// Sees waits until each selector has a visible element.
func (p *Page) Sees(selectors ...string) {
	p.t.Helper()
	for _, selector := range selectors {
		p.Do(selector+" >> visible=true >> nth=0", "waitFor")
	}
}

// Lacks waits until the selector has no visible element.
func (p *Page) Lacks(selector string) {
	p.t.Helper()
	p.Do(selector+" >> visible=true >> nth=0", "waitFor", map[string]string{"state": "detached"})
}

// Shows waits until the selected elements have just these texts, in this order.
func (p *Page) Shows(selector string, want ...string) {
	p.t.Helper()
	deadline := time.Now().Add(patience)
	for got := p.Texts(selector); !slices.Equal(got, want); got = p.Texts(selector) {
		if time.Now().After(deadline) {
			p.t.Fatalf("%s: got %q, want %q", selector, got, want)
		}
		p.Do("", "evaluate", "new Promise(requestAnimationFrame)")
	}
}

// Texts returns the text of each element that is selected now. The page
// draws much a frame after its cause, so wait for that with Sees, or use Shows.
func (p *Page) Texts(selector string) (texts []string) {
	p.t.Helper()
	p.call(&texts, selector, "allTextContents")
	return texts
}

// Read returns the text that a method gives, as Do calls it.
func (p *Page) Read(selector, method string, args ...any) (text string) {
	p.t.Helper()
	p.call(&text, selector, method, args...)
	return text
}

// Press presses each key, wherever the focus is.
func (p *Page) Press(keys ...string) {
	p.t.Helper()
	for _, key := range keys {
		p.Do("", "keyboard.press", key)
	}
}

// Type types text, wherever the focus is.
func (p *Page) Type(text string) {
	p.t.Helper()
	p.Do("", "keyboard.type", text)
}

// TabTo presses Tab until the selected element has the focus.
func (p *Page) TabTo(selector string) {
	p.t.Helper()
	p.Sees(selector)
	for range 80 {
		if len(p.Texts(selector+` >> internal:and="css=:focus"`)) > 0 {
			return
		}
		p.Press("Tab")
	}
	p.t.Fatalf("Tab does not lead to %s", selector)
}
