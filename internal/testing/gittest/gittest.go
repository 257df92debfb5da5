// Package gittest makes and examines git checkouts for tests.
package gittest

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// A Dir is a directory with no links in its path.
type Dir struct {
	T    testing.TB
	Path string
}

// New returns a checkout whose one commit has the given names and contents.
func New(t testing.TB, files ...string) Dir {
	t.Helper()
	path, err := filepath.EvalSymlinks(t.TempDir())
	d := Dir{t, filepath.Join(path, "my project")}
	d.Must(err)
	return d.Init(files...)
}

// Init makes d a checkout. With no files it has no commit.
func (d Dir) Init(files ...string) Dir {
	d.T.Helper()
	d.Must(os.MkdirAll(d.Path, 0o755))
	d.Git("init", "--quiet", "--initial-branch=main")
	if d.Write(files...); len(files) > 0 {
		d.Git("add", "--all", "--force")
		d.Git("commit", "--quiet", "--message=First")
	}
	return d
}

// Must ends the test at an error.
func (d Dir) Must(err error) {
	d.T.Helper()
	if err != nil {
		d.T.Fatal(err)
	}
}

// Join returns the full path of a name.
func (d Dir) Join(name string) string { return filepath.Join(d.Path, name) }

// Sub returns a directory below d.
func (d Dir) Sub(name string) Dir { return Dir{d.T, d.Join(name)} }

// Git runs git with none of the user's settings.
func (d Dir) Git(args ...string) string {
	d.T.Helper()
	cmd := exec.CommandContext(d.T.Context(), "git", append([]string{"-c", "user.name=Test", "-c", "user.email=test@example.com"}, args...)...)
	cmd.Dir, cmd.Env = d.Path, []string{"PATH=" + os.Getenv("PATH"), "HOME=/nonexistent", "GIT_CONFIG_NOSYSTEM=1"}
	output, err := cmd.CombinedOutput()
	if err != nil {
		d.T.Fatalf("git %q: %v\n%s", args, err, output)
	}
	return strings.TrimSuffix(string(output), "\n")
}

// Write replaces files, given as names and contents. The content "-> TARGET" makes
// a link, and Gone makes nothing.
func (d Dir) Write(files ...string) {
	d.T.Helper()
	for i := 0; i < len(files); i += 2 {
		path, content := d.Join(files[i]), files[i+1]
		d.Must(os.MkdirAll(filepath.Dir(path), 0o755))
		d.Must(os.RemoveAll(path))
		if target, isLink := strings.CutPrefix(content, "-> "); isLink {
			d.Must(os.Symlink(target, path))
		} else if content != Gone {
			d.Must(os.WriteFile(path, []byte(content), 0o644))
		}
	}
}

// Gone is the content of a file that is not there.
const Gone = "(gone)"

// Read returns a file's content as Write takes it.
func (d Dir) Read(name string) string {
	if target, err := os.Readlink(d.Join(name)); err == nil {
		return "-> " + target
	}
	content, err := os.ReadFile(d.Join(name))
	if err != nil {
		return Gone
	}
	return string(content)
}

// Expect fails the test unless the files are as Write would leave them.
func (d Dir) Expect(files ...string) {
	d.T.Helper()
	for i := 0; i < len(files); i += 2 {
		if got := d.Read(files[i]); got != files[i+1] {
			d.T.Errorf("%s is %q, want %q", d.Join(files[i]), got, files[i+1])
		}
	}
}

// Picture returns the name, mode and content of everything in d but the names to skip.
func (d Dir) Picture(skip ...string) string {
	d.T.Helper()
	var picture strings.Builder
	d.Must(fs.WalkDir(os.DirFS(d.Path), ".", func(name string, _ fs.DirEntry, err error) error {
		for _, skipped := range skip {
			if err != nil || name == skipped || strings.HasPrefix(name, skipped+"/") {
				return err
			}
		}
		info, err := os.Lstat(d.Join(name))
		if err == nil && name != "." {
			fmt.Fprintf(&picture, "%q %v %v %q\n", name, info.Mode().Type(), info.Mode()&0o100 != 0, d.Read(name))
		}
		return err
	}))
	return picture.String()
}
