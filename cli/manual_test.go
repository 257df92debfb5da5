package cli

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/dsh-gateway/dsh-gateway/internal/sim/scripted"
	"github.com/dsh-gateway/dsh-gateway/internal/testing/tier"
)

// These tests run the examples of the README and docs/, as they are printed there.

var fence = regexp.MustCompile("(?ms)^```(\\w+)\n(.*?)^```$")

type example struct{ page, code string }

// examples leaves out docs/guides/sdk.md, whose every block the tests of that door run.
func examples(t *testing.T, language string) (found []example) {
	t.Helper()
	pages, _ := filepath.Glob("../docs/*/*.md") // The pattern is valid.
	for _, page := range slices.Concat([]string{"../README.md"}, pages) {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		for _, block := range fence.FindAllStringSubmatch(string(text), -1) {
			if block[1] == language && filepath.Base(page) != "sdk.md" {
				found = append(found, example{filepath.Base(page), block[2]})
			}
		}
	}
	if found == nil {
		t.Fatalf("there is no example in %s", language)
	}
	return found
}

// blocks returns one page's examples in a language.
func blocks(t *testing.T, page, language string) (code []string) {
	t.Helper()
	for _, e := range examples(t, language) {
		if e.page == page {
			code = append(code, e.code)
		}
	}
	if code == nil {
		t.Fatalf("%s has no example in %s", page, language)
	}
	return code
}

// notRunHere matches the commands that build or test the project, and those that
// wait for a person or need another machine, which have tests of their own.
var notRunHere = regexp.MustCompile(`(?m)^((\w+=1 )?go |pngquant |scripts/|dsh-gateway (ui|demo|approve)\b|dsh-fleet |ssh |dsh-gateway .*\b(box|fleet)\b|.* -p fleet ).*\n`)

// asTyped fills in what a reader would, and cuts the conformance suite to one check.
var asTyped = strings.NewReplacer(
	"3f2a", `"$(dsh-gateway ls --json | grep -o '"id":"[^"]*' | tail -n 1 | cut -c 7-)"`,
	"91bc", `"$(dsh-gateway ls --json | grep -o '"id":"[^"]*' | tail -n 2 | sed -n 1p | cut -c 7-)"`,
	"go test ./...", "test -e fixed.txt",
	" && ", "; ", // Bash's -e overlooks a failure on the left of &&.
	"DEEPSEEK_API_KEY=...", "DEEPSEEK_API_KEY=$DEEPSEEK_API_KEY",
	"dsh-gateway conform ", "dsh-gateway conform --run '^answer$' ",
	"my-agent --acp", `"$(command -v dsh-gateway)" acp -p codex`,
	"my-server", `"$(command -v dsh-gateway)" sdk -p codex`,
)

func TestManualsCommandsRun(t *testing.T) {
	t.Parallel()
	scripts := map[string]string{}
	for _, e := range examples(t, "sh") {
		if code := notRunHere.ReplaceAllString(e.code, ""); !strings.Contains(scripts["README.md"], code) {
			scripts[e.page] += code
		}
	}
	delete(scripts, "tutorial.md") // It has a test of its own.
	for page, script := range scripts {
		t.Run(page, func(t *testing.T) {
			if page != "README.md" {
				tier.All(t)
			}
			w := newWorld(t, cues{"": func(r *scripted.Request) scripted.Reply {
				switch {
				case r.Contains("You review a change to code."):
					return scripted.Answer(noFindings)
				case strings.Contains(r.Prompt(), "Fix ") && r.Step() == 0:
					return scripted.Do(scripted.Shell("echo fixed >> fixed.txt"))
				}
				return scripted.Say("Done.")
			}})
			for _, peer := range []string{"opencode", "gemini", "codex-acp", "claude-agent-acp"} {
				w.must(os.Remove(filepath.Join(w.Bin, peer))) // Doctor would take long to start them all.
			}
			const dirty = "git update-ref refs/remotes/origin/main HEAD; echo more >> README.md\n"
			ctx, cancel := context.WithTimeout(t.Context(), 3*patience) // A page has many commands.
			defer cancel()
			w.ctx = ctx
			w.launch(w.Command(w.ctx, "bash", "-o", "pipefail", "-euxc", dirty+asTyped.Replace(script))).exits(0)
			w.nothingRuns()
		})
	}
}

// variesByRun matches ids, times, costs, directories and the padding of a table.
var variesByRun = regexp.MustCompile(`\b[0-9a-f]{12}\b|\b[0-9.]+m?s\b|\$[0-9.]+|\B/\S+/| +`)

func TestManualsTutorialPrintsWhatItShows(t *testing.T) {
	tier.All(t)
	w := newWorld(t, cues{
		"Why does mean.test.js fail?": scripted.Steps(scripted.Do(scripted.Shell("cat mean.js")), scripted.Say("mean divides by the length plus one.")),
		"Fix the failing test": scripted.Steps(
			scripted.Do(scripted.Shell("sed -i 's/(xs.length + 1)/xs.length/' mean.js")), scripted.Say("mean now divides by the length.")),
		"+exports.mean": scripted.Steps(scripted.Answer(noFindings)), // Only the reviewer is shown the diff.
	})
	script := notRunHere.ReplaceAllString(strings.Join(blocks(t, "tutorial.md", "sh"), ""), "")
	printed := w.launch(w.Command(w.ctx, "bash", "-euc", "exec 2>&1; cd\n"+asTyped.Replace(script))).exits(0)
	for _, shown := range blocks(t, "tutorial.md", "text") {
		for line := range strings.Lines(shown) {
			w.contains(variesByRun.ReplaceAllString(printed, " "), variesByRun.ReplaceAllString(line, " "))
		}
	}
	w.nothingRuns()
}

func TestManualsPythonAndTypeScriptRun(t *testing.T) {
	tier.All(t)
	t.Parallel()
	const page, question = "python-typescript.md", "List the files that have a TODO."
	for language, command := range map[string][]string{"python": {"python3", "delegate.py"}, "ts": {"node", "delegate.mts"}} {
		t.Run(language, func(t *testing.T) {
			w := newWorld(t, cues{
				question:           scripted.Steps(scripted.Do(scripted.Shell("grep -rl TODO src")), scripted.Answer(`{"files":["src/retry.py"]}`)),
				"Read every file.": relay(scripted.Shell(longCommand)),
			})
			program := blocks(t, page, language)[0]
			run := func(code string) *process {
				w.must(w.WriteFile(command[1], code))
				return w.launch(w.Command(w.ctx, command[0], command[1]))
			}
			w.must(w.WriteFile("src/retry.py", "# TODO\n"))
			w.must(w.WriteFile("todos.json", blocks(t, page, "json")[0]))
			for range 2 {
				equal(w, "the output", run(program).exits(0), blocks(t, page, "text")[0])
			}
			equal(w, "the children, of which the key saves one", len(w.children()), 3)

			w.on(question, scripted.Steps(scripted.RateLimit(3600)))
			w.contains(run(strings.ReplaceAll(program, "todos-1", "todos-2")).exits(0), "failed: 75 ")

			refused := run(strings.NewReplacer("todos-1", "todos-3", `"codex"`, `"nobody"`).Replace(program))
			refused.exits(1)
			w.contains(refused.stderr.String(), "Error: ", "NO_PROVIDER")
			w.nothingRuns()
		})
	}
}

func TestManualsConfigurationsLoad(t *testing.T) {
	w := newWorld(t, nil)
	for _, e := range examples(t, "yaml") {
		if strings.Contains(e.code, "providers:") { // The others are dsh's.
			w.configure(e.code)
			w.run("acp", "-p", "codex") // It checks every row, and ends with its input.
		}
	}
}

func TestManualsJSONIsValid(t *testing.T) {
	for _, e := range examples(t, "json") {
		if !json.Valid([]byte(e.code)) {
			t.Errorf("%s has broken JSON:\n%s", e.page, e.code)
		}
	}
}

func TestManualsGoIsTakenFromCodeThatRuns(t *testing.T) {
	var code []byte
	for _, file := range []string{
		"testdata/importer/main.go", "../examples/minimal/main.go", "../examples/minimal/provider.go", "../examples/minimal/provider_test.go", "library_test.go",
	} {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		code = append(code, text...)
	}
	flat := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	for _, e := range examples(t, "go") {
		if !strings.Contains(flat(string(code)), flat(e.code)) {
			t.Errorf("%s shows code that no test runs:\n%s", e.page, e.code)
		}
	}
}
