package config

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func FuzzLoad(f *testing.F) {
	for _, seed := range []string{
		"maxDepth: 2\nproviders:\n  a: &a {kind: acp, command: [x, 'y'], passEnv: [\"A_*\"], startTimeout: 1s}\n  b:\n    <<: *a\n",
		"\ufeff%YAML 1.2\n---\ntools:\r\n  t: {provider: codex, fallback: [spawn]} # c\r\n---\ntools:\n  t:\n    persona: |\n      text\n...\n",
		"? a\n: !!str b\nproviders: &p\n  <<: [*p]\n", "providers:\n  codex:\n    command:\n    - >-\n      a\n    - !t\n",
	} {
		f.Add([]byte(seed))
	}
	home := f.TempDir()
	f.Fuzz(func(t *testing.T, text []byte) {
		if err := os.WriteFile(filepath.Join(home, FileName), text, 0o600); err != nil {
			t.Fatal(err)
		}
		_, err := Load(home, "", nil)
		if fault, ok := errors.AsType[*Error](err); err != nil && (!ok || fault.Place == "" || fault.Message == "") {
			t.Errorf("the error %q does not say what is wrong and where", err)
		}
	})
}
