package claudecode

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
)

const maxInstructionBytes = 64 << 10

var instructionNames = []string{"AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md"}

// instructionFiles returns the repository's instructions for the system prompt,
// and a notice for each file that is not there in full. Claude Code would load
// them itself only together with the repository's hooks.
func instructionFiles(workspace string) (prompt string, notices []string) {
	if resolved, err := filepath.EvalSymlinks(workspace); err == nil {
		workspace = resolved
	}
	dirs := fromRepositoryRoot(workspace)
	var sections, texts []string
	for _, dir := range dirs {
		for _, name := range instructionNames {
			path := filepath.Join(dir, name)
			text, notice := loadInstructions(dirs[0], path)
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

// loadInstructions returns the text of a file within root, and a notice if that
// is not all of it.
func loadInstructions(root, path string) (text string, notices []string) {
	text, err := readInstructions(root, path)
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR):
	case err != nil:
		notices = []string{fmt.Sprintf("%s was left out: %v", path, err)}
	case len(text) > maxInstructionBytes:
		notices = []string{fmt.Sprintf("%s was cut to its first %d KiB", path, maxInstructionBytes>>10)}
		text = text[:maxInstructionBytes]
	}
	return strings.TrimSpace(strings.TrimPrefix(text, byteOrderMark)), notices
}

// fromRepositoryRoot lists the directories from the repository's root down to
// workspace. Outside a repository, that is workspace alone.
func fromRepositoryRoot(workspace string) []string {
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

// readInstructions reads one byte past the limit, so that the caller can tell.
func readInstructions(root, path string) (string, error) {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return "", err
	}
	inside, err := filepath.Rel(root, path)
	if err != nil || !filepath.IsLocal(inside) {
		return "", errors.New("it links to a file outside the repository")
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return "", errors.New("it is not a regular file")
	}
	file, err := os.OpenInRoot(root, inside)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	text, err := io.ReadAll(io.LimitReader(file, maxInstructionBytes+1))
	return string(text), err
}
