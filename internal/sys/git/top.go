package git

import (
	"os"
	"path/filepath"
)

// Top returns the top of the checkout that holds dir, an absolute path, or else dir
// itself. It runs nothing.
func Top(dir string) string {
	for top := dir; ; top = filepath.Dir(top) {
		if _, err := os.Lstat(filepath.Join(top, ".git")); err == nil {
			return top
		}
		if top == filepath.Dir(top) {
			return dir
		}
	}
}
