package codex

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/sandbox"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

// cacheLink is how commands find their caches. Codex gives the same variables to one
// that a person lets out of the sandbox, so while such a command runs, the link leads
// to a directory that no sandbox can write in.
func cacheLink(spec driver.Spec) string { return filepath.Join(spec.Scratch, "cache") }

func toolchains(spec driver.Spec, user userConfig) map[string]string {
	cache := cacheLink(spec)
	// A root's rules let commands out with no request, so there is no moment to turn the link.
	if spec.Cache == "" || spec.Root && slices.ContainsFunc(user.dirs, hasRules) {
		cache = ""
	}
	return sandbox.Toolchains(spec.Env, spec.Workspace, cache, tempDir(spec))
}

// aimCache points the link where it belongs now. Once the session is open, the caller holds mu.
func (s *session) aimCache() error {
	target, link := s.spec.Cache, cacheLink(s.spec)
	if target == "" {
		return nil
	}
	if len(s.unconfined) > 0 {
		target = link + "-unconfined"
		if err := os.MkdirAll(target, 0o700); err != nil {
			return err
		}
	}
	if err := os.Symlink(target, link+"-next"); err != nil {
		return err
	}
	return os.Rename(link+"-next", link)
}

// leaveSandbox readies the session for an approved command.
func (s *session) leaveSandbox(item string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unconfined = append(s.unconfined, item)
	return s.aimCache()
}

// commandEnded undoes leaveSandbox, if the item was such a command. The caller holds mu.
func (s *session) commandEnded(item string) {
	if slices.Contains(s.unconfined, item) {
		s.unconfined = slices.DeleteFunc(s.unconfined, func(other string) bool { return other == item })
		if err := s.aimCache(); err != nil {
			s.notice("The sandbox has lost its build caches: " + err.Error())
		}
	}
}
