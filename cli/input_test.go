package cli

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func TestSchemaFilesAsPeopleSaveThem(t *testing.T) {
	const clean, compact = "{\n  \"type\": \"object\",\n  \"title\": \"Café\"\n}\n", `{"type":"object","title":"Café"}`
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	if err != nil {
		t.Fatal(err)
	}
	home := t.TempDir()
	t.Setenv("HOME", home)
	for text, want := range map[string]string{
		clean: compact, "\ufeff" + clean: compact, strings.ReplaceAll(clean, "\n", "\r\n"): compact, utf16: compact,

		"":                                     "~/mon schéma.json is empty",
		"\ufeff\r\n":                           "is empty",
		"// to do\n":                           ".json:1: invalid character '/' looking for beginning of value; a schema is one JSON object, with no comments",
		"```json\n" + clean + "```\n":          ".json:1: invalid character '`'",
		"{\r\n\"type\": \"object\",\r\n}":      ".json:3: invalid character '}'",
		strings.ReplaceAll(clean, "é", "\xe9"): ".json:3: this is not UTF-8 text",
	} {
		if err := os.WriteFile(filepath.Join(home, "mon schéma.json"), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		var got bytes.Buffer
		schema, err := readSchema("~/mon schéma.json")
		if err == nil {
			err = json.Compact(&got, schema)
		}
		if err != nil {
			got.WriteString(err.Error())
		}
		if !strings.Contains(got.String(), want) {
			t.Errorf("%q: got %s, want %s", text, &got, want)
		}
	}
}

func TestBytesThatAreNotUTF8AreReplacedInEveryMessage(t *testing.T) {
	w := newWorld(t, cues{"": say("Seen.")})
	piped := func(input string, args ...string) string {
		cmd := w.Command(w.ctx, "dsh-gateway", args...)
		cmd.Stdin = strings.NewReader(input)
		return strings.TrimSpace(w.launch(cmd).exits(0))
	}
	piped("-caf\xe9\n+café\n", "run", "-p", "spawn", "--stdin", "Review na\xefve.c")
	w.contains(w.lastRequest().Prompt(), "Review na\uFFFDve.c\n\n-caf\uFFFD\n+café\n")
	id := piped("A log that was cut in a character: \xe2\x82", "start", "-p", "spawn")
	piped("\x93Quoted\x94", "send", id, "--wait")
	w.contains(w.lastRequest().Prompt(), "\uFFFDQuoted\uFFFD")
	w.asked("in a character: \uFFFD")
}
