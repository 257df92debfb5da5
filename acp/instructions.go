package acp

import (
	"io"
	"os"
	"path/filepath"
	"strings"
)

// maxInstructionFile is how much of one file reaches the model, in bytes.
const maxInstructionFile = 64 << 10

// instructions returns all that the model is told before its first message.
func (s *session) instructions(blind bool) (string, error) {
	parts := []string{s.spec.Instructions}
	switch {
	case s.spec.NoInstructionFiles && !blind:
		return "", unsupported("this agent cannot be told to leave out the workspace's instruction files; allow them, or choose another provider")
	case blind && !s.spec.NoInstructionFiles:
		parts = append(parts, instructionFiles(s.spec.Workspace)...)
	}
	if s.capture != nil {
		parts = append(parts, s.capture.Instructions())
	}
	return strings.TrimSpace(strings.Join(parts, "\n\n")), nil
}

// instructionFiles returns the AGENTS.md, or else the CLAUDE.md, of each of the
// project's directories. A link that leads out of the project is not followed.
func instructionFiles(workspace string) (texts []string) {
	dirs := projectDirs(workspace)
	root, err := os.OpenRoot(dirs[0])
	if err != nil {
		return nil
	}
	defer func() { _ = root.Close() }()
	for _, dir := range dirs {
		for _, name := range []string{"AGENTS.md", "CLAUDE.md"} {
			path := filepath.Join(".", strings.TrimPrefix(dir, dirs[0]), name)
			if text := readInstructions(root, path); text != "" {
				texts = append(texts, "The project's instructions, from "+path+":\n\n"+text)
				break
			}
		}
	}
	return texts
}

// readInstructions returns "" for anything but a readable file.
func readInstructions(root *os.Root, path string) string {
	if info, err := root.Stat(path); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	file, err := root.Open(path)
	if err != nil {
		return ""
	}
	defer func() { _ = file.Close() }()
	data, _ := io.ReadAll(io.LimitReader(file, maxInstructionFile))
	return strings.TrimSpace(string(data))
}
