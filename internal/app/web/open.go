package web

import (
	"context"
	"fmt"
	"html"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"time"
)

// openPatience allows for a browser's cold start.
const openPatience = time.Minute

// Open shows a link in the person's browser, and returns when that has had time
// to load it, or ctx ends. Every local user can read a command line, so the browser
// is given a private file that leads to the link.
func Open(ctx context.Context, link string) error {
	dir, err := os.MkdirTemp("", "dsh-gateway-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	file := filepath.Join(dir, "open.html")
	if err := os.WriteFile(file, fmt.Appendf(nil, `<!doctype html><meta http-equiv="refresh" content="0; url=%s">`, html.EscapeString(link)), 0o600); err != nil {
		return err
	}
	opener := exec.Command("xdg-open", file)
	if runtime.GOOS == "darwin" {
		opener = exec.Command("open", file)
	}
	// The opener may become the browser, which must outlive a Ctrl-C here.
	opener.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	failed := make(chan error, 1)
	go func() {
		if err := opener.Run(); err != nil {
			failed <- fmt.Errorf("%s: %w", opener.Args[0], err)
		}
	}()
	select {
	case err = <-failed:
	case <-time.After(openPatience):
	case <-ctx.Done():
	}
	return err
}
