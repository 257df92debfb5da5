package git

import (
	"os"
	"path/filepath"
)

// Top returns the top of the checkout that holds dir, an absolute path, or else dir
// itself. It runs nothing.
func Top(dir string) string {
	for top := dir; ; top = filepath.Dir(top) {
		if IsTop(top) {
			return top
		}
		if top == filepath.Dir(top) {
			return dir
		}
	}
}

// IsTop reports whether dir is the top of a checkout. An empty .git does not make it one:
// Codex's sandbox puts that into a child's directory while a command runs.
func IsTop(dir string) bool {
	mark := filepath.Join(dir, ".git")
	info, err := os.Stat(mark)
	if err != nil || !info.IsDir() {
		return err == nil && info.Size() > 0
	}
	_, err = os.Lstat(filepath.Join(mark, "HEAD"))
	return err == nil
}
