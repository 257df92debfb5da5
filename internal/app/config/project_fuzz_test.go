package config

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"
)

// A repository's file is refused with its place, or adds no directory that a child could swap for a link.
func FuzzProject(f *testing.F) {
	f.Add("addDirs: [../beside, ~/cache]\nverify: go test ./...\ntools:\n  t: {provider: codex, addDirs: [/opt]}\n")
	f.Add("addDirs: [a/../b]\n")
	const checkout = "/nonexistent/project"
	f.Fuzz(func(t *testing.T, text string) {
		file, err := parseProject(checkout, []byte(text), []string{"HOME=/nonexistent"})
		if err != nil {
			if fault, ok := errors.AsType[*Error](err); !ok || fault.Place == "" || fault.Message == "" {
				t.Errorf("the error %q does not say what is wrong and where", err)
			}
			return
		}
		for key, dirs := range file.addedDirs() {
			for _, dir := range dirs {
				if !filepath.IsAbs(dir) || strings.HasPrefix(filepath.Clean(dir)+"/", checkout+"/") {
					t.Errorf("%s has %q", key, dir)
				}
			}
		}
	})
}
