package layers

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
)

const (
	module = "github.com/dsh-gateway/dsh-gateway/"
	root   = "../../.."
)

type file struct {
	*ast.File
	dir, name string
}

// source returns the module's Go files for every system, without tests.
func source(t *testing.T) (files []file) {
	t.Helper()
	expect.NoError(t, fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains([]string{".git", ".cache", "node_modules", "testdata"}, entry.Name()):
			return fs.SkipDir
		case !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		parsed, err := parser.ParseFile(token.NewFileSet(), filepath.Join(root, name), nil, parser.SkipObjectResolution)
		files = append(files, file{parsed, filepath.Dir(name), name})
		return err
	}))
	if len(files) == 0 {
		t.Fatal("found no source")
	}
	return files
}
