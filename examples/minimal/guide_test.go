package main

import (
	"os"
	"strings"
	"testing"
)

func TestGuideShowsTheCode(t *testing.T) {
	read := func(path string) string {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		return strings.ReplaceAll(string(text), "\r\n", "\n")
	}
	guide := read("../../docs/guides/add-a-backend.md")
	for _, file := range []string{"provider.go", "provider_test.go", "main.go"} {
		code := read(file)
		if !strings.Contains(guide, "```go\n"+code+"```\n") {
			t.Errorf("docs/guides/add-a-backend.md does not show %s as it is now; copy the file into its code block", file)
		}
		if strings.Contains(code, "/internal/") {
			t.Errorf("%s imports an internal package, which a reader cannot", file)
		}
	}
}
