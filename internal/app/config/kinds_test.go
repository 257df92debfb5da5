package config

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/testing/expect"
	"github.com/dsh-gateway/dsh-gateway/seam/driver"
)

type withOptions struct {
	driver.Provider
	options map[string]string
}

// It is not parallel, as the kinds are the whole process's.
func TestAnAddedKindIsARowAndTakesOptions(t *testing.T) {
	newProvider := func(options map[string]string) driver.Provider { return withOptions{options: options} }
	AddKind("mine", newProvider)
	defer clear(added)
	home := t.TempDir()
	load := func(rows string) (*Config, error) {
		expect.NoError(t, os.WriteFile(filepath.Join(home, FileName), []byte("providers: "+rows), 0o600))
		return Load(home, "", nil)
	}

	c, err := load("{other: {kind: mine, options: {version: 1.10}}}")
	expect.NoError(t, err)
	expect.Equal(t, "the providers", fmt.Sprint(c.Providers["mine"].Added(), c.Providers["other"].Added(), c.Providers["codex"].Added()), "{<nil> map[]} {<nil> map[version:1.10]} <nil>")
	schema, err := Schema()
	expect.NoError(t, err)
	expect.Contains(t, string(schema), `"mine"`)

	for rows, want := range map[string]string{
		"{other: {kind: yours}}":      "remote, mine, not",
		"{mine: {command: [a]}}":      "only its options",
		"{codex: {options: {a: b}}}":  "codex is built in",
		"{mine: {options: {a: [b]}}}": "single value",
	} {
		_, err := load(rows)
		expect.Contains(t, fmt.Sprint(err), want)
	}
	for _, name := range []string{"codex", "acp", "dsh", "mine", "", "a,b"} {
		func() {
			defer func() { expect.Contains(t, fmt.Sprint(recover()), "cannot be named") }()
			AddKind(name, newProvider)
		}()
	}
}
