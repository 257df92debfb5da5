package sandbox

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
)

func homeWith(t *testing.T, files ...string) (home Home, users string) {
	t.Helper()
	users, err := filepath.EvalSymlinks(t.TempDir())
	expect.NoError(t, err)
	for _, file := range files {
		path := filepath.Join(users, file)
		expect.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte("old"), 0o600))
	}
	owns := func(path string) bool { return strings.Contains(filepath.Base(path), "acme") }
	return Home{Dir: filepath.Join(users, ".gateway", "state"), Env: []string{"HOME=" + users}, Owns: owns}, users
}

func TestOnlyAnAgentsOwnFilesAreCopied(t *testing.T) {
	home, users := homeWith(t, ".acme/auth.json", ".acme/closed", ".acme/history/large", ".acme.json", ".config/acme/a/b", ".ssh/key", "acme/work")
	expect.NoError(t, os.Truncate(filepath.Join(users, ".acme/history/large"), maxCopiedBytes+1), home.make([]string{filepath.Join(users, ".acme/closed")}))
	for file, want := range map[string]string{
		".acme/auth.json": "-", ".acme.json": "-", ".config/acme/a/b": "-", ".acme/history": "d", ".acme/history/large": "",
		".acme/closed": "L", ".ssh": "d", ".ssh/key": "L", "acme": "L", ".gateway": "L",
	} {
		got := ""
		if info, err := os.Lstat(filepath.Join(home.Dir, "home", file)); err == nil {
			got = info.Mode().String()[:1]
		}
		expect.Equal(t, "the type of "+file, got, want)
	}
}

func TestANewerLoginIsBroughtInButNeverThroughALink(t *testing.T) {
	files := []string{".acme/auth.json", ".acme/sessions.db", ".config/acme/auth.json"}
	home, users := homeWith(t, append(files, "elsewhere/auth.json")...)
	expect.NoError(t, home.make(nil))
	moved := filepath.Join(home.Dir, "home", ".config", "acme")
	expect.NoError(t, os.RemoveAll(moved), os.Symlink(filepath.Join(users, "elsewhere"), moved))
	for _, file := range files {
		path := filepath.Join(users, file)
		expect.NoError(t, os.WriteFile(path, []byte("new"), 0o600), os.Chtimes(path, time.Time{}, time.Now().Add(time.Hour)))
	}
	expect.NoError(t, home.renewLogins(nil))
	for i, want := range []string{"new", "old", "old"} {
		got, err := os.ReadFile(filepath.Join(home.Dir, "home", files[i]))
		expect.NoError(t, err)
		expect.Equal(t, files[i], string(got), want)
	}
}
