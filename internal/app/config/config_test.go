package config

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/goccy/go-yaml"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"
)

const sample = `# Café
maxDepth: 2
providers:
  codex: {model: "5.10", env: {A: b}}
  fast: &fast
    kind: codex
    command: [~/bin/codex, --flag]
    startTimeout: 30s
tools:
  reviewer:
    provider: claude-code
    persona: |
      Tu révises.
      Line two.
    toolFilter: {allow: []}
    maxDepth: 0
profiles:
  ci: [bundles/a b.yaml, second.yaml]
`

// load writes config.yaml and then name, text pairs into a new home.
func load(t *testing.T, profile, text string, others ...string) (*Config, error) {
	t.Helper()
	home := t.TempDir()
	for files := append([]string{FileName, text}, others...); len(files) > 0; files = files[2:] {
		path := filepath.Join(home, files[0])
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(files[1]), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	c, err := Load(home, profile, []string{"HOME=/h"})
	if c != nil {
		c.places = nil
	}
	return c, err
}

func mustLoad(t *testing.T, profile, text string, others ...string) *Config {
	t.Helper()
	c, err := load(t, profile, text, others...)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestLayersMergeKeyByKey(t *testing.T) {
	c := mustLoad(t, "ci", sample,
		"bundles/a b.yaml", "providers:\n  codex: {effort: low, env: {PORT: 1.10}}\n  claude-code: {disabled: true}\n",
		"second.yaml", "providers: {codex: {effort: high}}\ntools: {reviewer: {provider: fast}, subagent_fast: {disabled: true}}\n")
	providers := map[string]Provider{
		"codex": {Kind: "codex", ModelOptions: ModelOptions{Model: "5.10", Effort: "high"}, Env: map[string]string{"A": "b", "PORT": "1.10"}},
		"fast":  {Kind: "codex", Command: []string{"/h/bin/codex", "--flag"}, StartTimeout: Duration(30 * time.Second)},
	}
	reviewer := Tool{Provider: "fast", Persona: "Tu révises.\nLine two.\n", MaxDepth: new(0)}
	reviewer.ToolFilter.Allow = []string{}
	tools := map[string]Tool{"reviewer": reviewer, "subagent_codex": {Provider: "codex", BuiltIn: true}}
	if c.MaxDepth != 2 || c.MaxActiveSubagents != 8 {
		t.Errorf("got %+v", c)
	}
	providers["claude-code"], tools["subagent_claude_code"], tools["subagent_fast"] = Provider{}, Tool{}, Tool{} // Disabled.
	for name, want := range providers {
		if got := c.Providers[name]; !reflect.DeepEqual(got, want) {
			t.Errorf("provider %s is %+v", name, got)
		}
	}
	for name, want := range tools {
		if got := c.Tools[name]; !reflect.DeepEqual(got, want) {
			t.Errorf("tool %s is %+v", name, got)
		}
	}
}

func TestAnchorsAndMergeKeys(t *testing.T) {
	c := mustLoad(t, "", "providers:\n  a: &base {kind: codex, model: m, effort: low}\n  b:\n    effort: high\n    <<: *base\n")
	if got, want := c.Providers["b"], (Provider{Kind: "codex", ModelOptions: ModelOptions{Model: "m", Effort: "high"}}); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestAnAliasTakesTheLastAnchorBeforeIt(t *testing.T) {
	c := mustLoad(t, "", `providers:
  a: {kind: codex, model: &m first}
  b: &row {kind: codex, model: *m}
  c: {kind: codex, model: &m second}
  d: {kind: codex, model: *m}
  e: *row
`)
	for row, want := range map[string]string{"b": "first", "d": "second", "e": "first"} {
		if got := c.Providers[row].Model; got != want {
			t.Errorf("the model of %s is %q, want %q", row, got, want)
		}
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(sample)
	if err != nil {
		t.Fatal(err)
	}
	for clean, variants := range map[string][]string{
		sample: {strings.ReplaceAll(sample, "\n", "\r\n"), "\ufeff" + sample, utf16, "---\n" + sample + "...\n", strings.TrimSpace(sample)},
		"{}":   {"", "\n\n", "# only a comment\n", "\ufeff", "---\n", "providers:\n  # codex: {model: m}\ntools:\n"},
	} {
		want := mustLoad(t, "", clean)
		for _, variant := range variants {
			got := mustLoad(t, "", variant)
			if got.home = want.home; !reflect.DeepEqual(got, want) {
				t.Errorf("%q gave %+v", variant, got)
			}
		}
	}
}

func TestErrorsNameThePlaceAndTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"\nmaxDepht: 1":                                      `config.yaml:2:1: unknown key "maxDepht"; the nearest is "maxDepth"`,
		"providers:\n  codex:\n    modell: x":                `config.yaml:3:5: unknown key "providers.codex.modell"; the nearest is "model"`,
		"maxDepth: -1":                                       `:1:11: maxDepth must be a whole number, 0 or more, not "-1"`,
		"maxProcesses: 0":                                    `maxProcesses must be a whole number, 1 or more`,
		"providers: {x: {kind: gpt}}":                        `providers.x.kind must be one of codex, claude-code`,
		"providers: {x: {model: m}}":                         `:1:13: providers.x: a new provider needs a kind`,
		"providers: {codex: {command: codex --x}}":           `command must be a list`,
		"providers: {codex: {startTimeout: 30}}":             `startTimeout must be a length of time such as 30s`,
		"providers: {codex: {disabled: yes}}":                `must be true or false, not "yes"`,
		"providers: {codex: {passEnv: ['[']}}":               `"[" is not a variable's name`,
		"providers: {x: {kind: acp}}":                        `an ACP agent needs a command`,
		"providers: {codex: {modes: {read-only: plan}}}":     `are for the kind acp`,
		"providers: {gemini: {modes: {readonly: plan}}}":     `:1:30: providers.gemini.modes.readonly: unknown key; the nearest is "read-only"`,
		"providers: {gemini: {capabilities: {image: true}}}": `the nearest is "images"`,
		"tools: {a b: {provider: codex}}":                    `a name is up to 40 letters`,
		"tools: {t: {persona: p}}":                           `tools.t: a tool needs a provider`,
		"tools: {t: {persona: {a: b}}}":                      `must be a single value`,
		"maxDepth: 1\nmaxDepth: 2":                           `:2:1: this is not valid YAML`,
		"providers:\n\tcodex: {}":                            `this is not valid YAML`,
		"- a":                                                `the file must be keys with values`,
		"a: 1\n# caf\xe9":                                    `config.yaml:2: this is not UTF-8 text`,
		"tools: *later\nproviders: &later {}":                `there is no anchor &later before this`,
		"tools: *nowhere":                                    `there is no anchor &nowhere`,
		"tools: &a\n  <<: *a":                                `aliases expand to more than`,
		"tools: " + strings.Repeat("[", 100_000):             `nested more than 32 levels`,
		"tools:\n" + strings.Repeat("- ", 50_000) + "":       `nested more than 32 levels`,
		"tools:\n" + strings.Repeat("-\n", 40):               `tools must be keys with values`,
		"#" + strings.Repeat("x", maxFileSize):               `larger than the limit of 256 KiB`,

		"providers: {codex: {autoReview: true}}":                                     `are for the kinds spawn and fork`,
		"providers: {spawn: {command: [x]}}":                                         `has no command`,
		"providers: {spawn: {shell: docker}}":                                        `must be one of local, sandbox`,
		"providers: {spawn: {apiKeyEnv: KEY}}":                                       `give the row its baseURL too`,
		"providers: {fork: {modelProvider: deepsek}}":                                `the nearest is "deepseek"`,
		"providers: {spawn: {baseURL: 'localhost:11434'}}":                           `must be an address such as`,
		"providers: {spawn: {baseURL: 'http://me:pw@localhost'}}":                    `with no login`,
		"providers: {spawn: {baseURL: 'http://localhost', apiKeyEnv: sk-1}}":         `not the key itself`,
		"providers: {spawn: {baseURL: 'http://localhost', modelProvider: deepseek}}": `its own endpoint`,

		"providers: {spawn: {baseURL: 'http://localhost', apiKeyEnv: DEEPSEEK_API_KEY, env: {DEEPSEEK_API_KEY: k}}}": `could be sent this row's key`,

		"tools: {t: {provider: codex, permission: workspace-write, maxPermission: read-only}}": `is above maxPermission`,

		"maxDepth:\u00a02\ntools: {}":       `no-break space`,
		"providers:\n\u00a0\u00a0codex: {}": `no-break space`,

		"tools: {subagent_codex: {fallback: [claude]}}":   `:1:26: tools.subagent_codex.fallback: there is no provider "claude"; the nearest is`,
		"tools: {subagent_codex: {fallback: [codex]}}":    `codex would be tried twice`,
		"tools: {subagent_codex: {fallback: [dsh, dsh]}}": `dsh would be tried twice`,
		"tools: {subagent_codex: {budgetTokens: 100k}}":   `budgetTokens must be a whole number, 1 or more, not "100k"`,
	} {
		_, err := load(t, "", text)
		if _, ok := errors.AsType[*Error](err); !ok || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q: got %.300v, want %s", text, err, want)
		}
	}
}

func TestProfileErrors(t *testing.T) {
	if _, err := load(t, "cj", sample); err == nil || !strings.Contains(err.Error(), `no profile "cj"; the nearest is "ci"`) {
		t.Errorf("an unknown profile gave %v", err)
	}
	if _, err := load(t, "ci", sample); err == nil || !strings.Contains(err.Error(), "config.yaml:18:3: profiles.ci: open ") {
		t.Errorf("a missing bundle gave %v", err)
	}
	if _, err := load(t, "p", "profiles: {p: [b.yaml]}", "b.yaml", "profiles: {q: []}"); err == nil || !strings.Contains(err.Error(), "b.yaml:1:1") {
		t.Errorf("a bundle with profiles gave %v", err)
	}
}

func TestAnyTextIsAcceptedOrExplained(t *testing.T) {
	piece := rapid.SampledFrom(append(strings.Fields("providers tools codex env command kind maxDepth : - ? [ ] { } , &a *a << | > ' \" # !!str --- 1 x ~"), " ", "\n", "\n  ", ": "))
	rapid.Check(t, func(t *rapid.T) {
		c := &Config{places: map[string]string{}}
		err := c.overlay("f", []byte(strings.Join(rapid.SliceOfN(piece, 0, 25).Draw(t, "pieces"), "")))
		if _, ok := errors.AsType[*Error](err); err != nil && !ok {
			t.Fatalf("got %v", err)
		}
	})
}

func TestSchemaAgreesWithTheLoader(t *testing.T) {
	source, err := Schema()
	if err != nil {
		t.Fatal(err)
	}
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(source))
	compiler := jsonschema.NewCompiler()
	if err = errors.Join(err, compiler.AddResource("schema.json", document)); err != nil {
		t.Fatal(err)
	}
	schema := compiler.MustCompile("schema.json")
	for _, text := range []string{sample, "maxDepth: -1", "tools: {t: {provider: codex, mode: twice}}", "providers: {codex: {modell: x}}", "providers: {codex: {startTimeout: soon}}"} {
		converted, err := yaml.YAMLToJSON([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		value, err := jsonschema.UnmarshalJSON(bytes.NewReader(converted))
		if err != nil {
			t.Fatal(err)
		}
		_, loadErr := load(t, "", text)
		if schemaErr := schema.Validate(value); (schemaErr == nil) != (loadErr == nil) {
			t.Errorf("%q: the schema says %v, the loader %v", text, schemaErr, loadErr)
		}
	}
}
