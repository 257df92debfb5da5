package git_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/git"
)

func TestASandboxsPlaceholderMakesNoCheckout(t *testing.T) {
	top := t.TempDir()
	in := func(name string) string { return filepath.Join(top, name) }
	err := errors.Join(os.MkdirAll(in("a/.git"), 0o700), os.MkdirAll(in("a/b"), 0o700), os.WriteFile(in("a/b/.git"), nil, 0o400),
		os.WriteFile(in(".git"), []byte("gitdir: elsewhere"), 0o600))
	if got := git.Top(in("a/b")); err != nil || got != top {
		t.Errorf("got %s, %v; want %s", got, err, top)
	}
}
