// Package instructions reads a repository's instruction files, for a runtime
// that would not load them, or would load the repository's hooks with them.
package instructions

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/dsh-gateway/dsh-gateway/internal/sys/textfile"
)

// maxBytes is how much of one file reaches the model.
const maxBytes = 64 << 10

var names = []string{"AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md"}

// Load returns the instructions that apply in workspace, as text for a system
// prompt, and a notice for each file that is not there in full.
func Load(workspace string) (prompt string, notices []string) {
	if resolved, err := filepath.EvalSymlinks(workspace); err == nil {
		workspace = resolved
	}
	dirs := Dirs(workspace)
	var sections, texts []string
	for _, dir := range dirs {
		for _, name := range names {
			path := filepath.Join(dir, name)
			text, notice := File(dirs[0], path)
			notices = append(notices, notice...)
			// One file is often a link to the other, or a copy.
			if text != "" && !slices.Contains(texts, text) {
				texts = append(texts, text)
				sections = append(sections, fmt.Sprintf("# Project instructions from %s\n\n%s", path, text))
			}
		}
	}
	return strings.Join(sections, "\n\n"), notices
}

// File returns the text of a file within root, and a notice if that is not all of
// it. A file that is not there is empty.
func File(root, path string) (text string, notices []string) {
	text, cut, err := read(root, path)
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR):
	case err != nil:
		notices = []string{fmt.Sprintf("%s was left out: %v", path, err)}
	case cut:
		notices = []string{fmt.Sprintf("%s was cut to its first %d KiB", path, maxBytes>>10)}
	}
	return text, notices
}

// Dirs lists the directories from the repository's root down to workspace.
// Outside a repository, that is workspace alone.
func Dirs(workspace string) []string {
	var dirs []string
	for dir := workspace; ; dir = filepath.Dir(dir) {
		dirs = slices.Insert(dirs, 0, dir)
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return dirs
		}
		if dir == filepath.Dir(dir) {
			return []string{workspace}
		}
	}
}

func read(root, path string) (text string, cut bool, err error) {
	if path, err = filepath.EvalSymlinks(path); err != nil {
		return "", false, err
	}
	inside, err := filepath.Rel(root, path)
	if err != nil || !filepath.IsLocal(inside) {
		return "", false, errors.New("it links to a file outside the repository")
	}
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return "", false, errors.New("it is not a regular file")
	}
	file, err := os.OpenInRoot(root, inside)
	if err != nil {
		return "", false, err
	}
	defer func() { _ = file.Close() }()
	data, err := textfile.Read(io.LimitReader(file, maxBytes), 3*maxBytes) // Decoding can make it longer.
	return strings.TrimSpace(string(data)), info.Size() > maxBytes, err
}
