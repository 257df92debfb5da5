package codex

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
	"github.com/dsh-gateway/dsh-gateway/seam"
)

func TestCodexRunsNoGitFilterOutsideTheSandbox(t *testing.T) {
	for name, c := range map[string]struct {
		permission seam.Permission
		config     string
		gitDir     bool
	}{
		"read-only":            {permission: seam.ReadOnly},
		"the user's filters":   {permission: seam.WorkspaceWrite, config: `shell_environment_policy.filters = {THEIRS = "exclude"}`},
		"the caller's GIT_DIR": {permission: seam.ReadOnly, gitDir: true},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, c.permission, scripted.Do(scripted.Shell(`git status --short; echo "[$GIT_DIR]"`)))
			outside, gitDir := filepath.Join(b.Home, "outside"), ""
			if c.gitDir {
				gitDir = b.Path(".git")
				b.spec.Env = append(b.spec.Env, "GIT_DIR="+gitDir)
			}
			b.configure(c.config)
			b.write("clean.sh", fmt.Sprintf("touch %q 2>/dev/null; cat\n", outside))
			b.write(".gitattributes", "README.md filter=f\n")
			b.write("README.md", "# Scratch PROJECT\n") // At the same size, git has to read it.
			expect.NoError(t, b.Command(t.Context(), "git", "config", "filter.f.clean", "sh clean.sh").Run())
			b.run()
			expect.Equal(t, "the filter wrote outside", exists(outside), false)
			expect.Contains(t, b.lastRequest().LastResult(), " M README.md", "["+gitDir+"]")
		})
	}
}

func TestCodexRunsNoGitFromTheWorkspace(t *testing.T) {
	b := newBench(t, seam.WorkspaceWrite, scripted.Do(scripted.Shell("git log --oneline; echo $PATH")))
	outside, planted := filepath.Join(b.Home, "outside"), b.Path(".venv/bin/git")
	b.write(planted, fmt.Sprintf("#!/bin/sh\ntouch %q\n", outside))
	expect.NoError(t, os.Chmod(planted, 0o700))
	b.spec.Env = append(b.spec.Env, "PATH=.venv/bin:"+filepath.Dir(planted)+":"+b.Bin+":/usr/bin:/bin", "PWD="+b.Workspace)
	b.run()
	expect.Equal(t, "it wrote outside", exists(outside), false)
	expect.Contains(t, b.lastRequest().LastResult(), " Start", filepath.Dir(planted))
}

func TestTheSandboxIsTriedBeforeAThreadStartsInASubdirectory(t *testing.T) {
	b := newBench(t, seam.WorkspaceWrite)
	b.write(b.Path("AGENTS.md"), "the-root")
	b.write(b.Path("sub/file"), "")
	b.Workspace = b.Path("sub")
	b.spec.Workspace = b.Workspace
	launch, wire := b.spec.Launch, new(lockedLog)
	b.spec.Launch = func(argv []string, env ...string) (io.ReadWriteCloser, error) {
		stream, err := launch(argv, env...)
		return struct {
			io.Reader
			io.Writer
			io.Closer
		}{io.TeeReader(stream, wire), io.MultiWriter(wire, stream), stream}, err
	}
	b.run()
	before, _, _ := strings.Cut(wire.String(), `"thread/start"`)
	expect.Contains(t, before, `"exitCode":0`)
	expect.Contains(t, string(b.lastRequest().Body), "the-root")
}

type lockedLog struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *lockedLog) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *lockedLog) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}
