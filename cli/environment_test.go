package cli

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// Each runtime is a script that lists its variables and fails.
func TestARuntimeGetsOnlyItsOwnCredentials(t *testing.T) {
	w := newWorld(t, nil)
	w.Env = append(w.Env, "UNRELATED_SECRET=made-up", "CLAUDECODE=1", "CODEX_THREAD_ID=parent", "COLOUR=blue")
	w.must(w.WriteFile("list", "#!/bin/sh\nenv | cut -d= -f1 >> '"+filepath.Join(w.Dir, "names")+"'\nexit 1\n"))
	w.launch(w.Command(w.ctx, "chmod", "+x", "list")).exits(0)
	w.configure(strings.ReplaceAll(`providers:
  codex: {command: [LIST]}
  claude-code: {command: [LIST]}
  subscription: {kind: claude-code, command: [LIST], dropEnv: [ANTHROPIC_API_KEY]}
`, "LIST", w.Path("list")))
	watched := []string{"ANTHROPIC_API_KEY", "CLAUDECODE", "CODEX_THREAD_ID", "COLOUR", "DEEPSEEK_API_KEY", "OPENAI_API_KEY", "UNRELATED_SECRET"}
	for provider, want := range map[string]string{"codex": "COLOUR OPENAI_API_KEY", "claude-code": "ANTHROPIC_API_KEY COLOUR", "subscription": "COLOUR"} {
		w.must(w.WriteFile("../names", ""))
		w.spawn("run", "-p", provider, "Hello.").exits(exitFailed)
		names := strings.Fields(output(w.Path("../names")).String())
		got := slices.DeleteFunc(slices.Clone(watched), func(name string) bool { return !slices.Contains(names, name) })
		equal(w, "the variables of "+provider, strings.Join(got, " "), want)
	}
}
